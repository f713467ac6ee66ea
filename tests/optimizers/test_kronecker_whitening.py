import keras
import numpy as np

from keras_noma_papr.optimizers import KroneckerWhitening


def regression(optimizer):
    """Least squares on correlated inputs, whose covariance has a condition number of 1e4."""
    keras.utils.set_random_seed(0)
    generator = np.random.default_rng(0)
    turn = np.linalg.qr(generator.normal(size=(12, 12)))[0]
    x = generator.normal(size=(512, 12)) * np.logspace(0, -2, 12) @ turn
    y = x @ generator.normal(size=(12, 6))
    model = keras.Sequential([keras.Input((12,)), keras.layers.Dense(6)])
    model.compile(optimizer(keras.optimizers.schedules.CosineDecay(0.1, 320)), "mse")
    model.fit(np.tile(x, (20, 1)), np.tile(y, (20, 1)), batch_size=32, verbose=0)
    return model, x, y


def test_beats_adam_on_correlated_inputs_and_resumes_from_a_file(tmp_path):
    adam, x, y = regression(keras.optimizers.Adam)
    model, _, _ = regression(KroneckerWhitening)
    assert model.test_on_batch(x, y) < adam.test_on_batch(x, y) / 10
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for old, new in zip(model.optimizer.variables, loaded.optimizer.variables, strict=True):
        np.testing.assert_array_equal(old.numpy(), new.numpy())


def test_a_zero_gradient_moves_nothing():
    weight, optimizer = keras.Variable(np.ones((3, 2), "float32")), KroneckerWhitening()
    for _ in range(3):
        optimizer.apply([keras.ops.zeros((3, 2))], [weight])
    np.testing.assert_array_equal(weight.numpy(), 1)


def test_the_factors_stay_positive_definite_when_the_gradient_turns():
    generator = np.random.default_rng(0)
    weight, optimizer = keras.Variable(np.zeros((6, 1), "float32")), KroneckerWhitening()
    for _ in range(3):
        direction = generator.normal(size=(6, 1))
        for _ in range(100):
            gradient = (direction * generator.normal()).astype("float32")
            optimizer.apply([keras.ops.convert_to_tensor(gradient)], [weight])
    [left] = (own.numpy() for own in optimizer.variables if own.shape == (6, 6))
    assert np.linalg.eigvalsh(left).min() > 0
