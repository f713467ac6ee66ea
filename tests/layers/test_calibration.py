"""Stored values hold after `fit`, or are refused: they are never silently stale."""

import itertools

import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from keras_noma_papr import BackOff, BussgangCompensator, PowerNormalization, RAPPAmplifier
from tests.harness import Subclassed, serve, tensorflow_only
from tests.signals import as_complex, as_iq, gaussian, numpy, power, random_bits

pytestmark = pytest.mark.backends

X = as_iq(3 * gaussian(1024, 72))

UPSTREAM = {
    "batch normalisation": keras.layers.BatchNormalization,
    "dropout": lambda: keras.layers.Dropout(0.3),
    "averaged weights": keras.layers.Identity,
}


def normalised(upstream="batch normalisation", wrap=lambda model: model):
    layers = [keras.layers.Dense(2), UPSTREAM[upstream](), PowerNormalization()]
    model = wrap(keras.Sequential([keras.Input(X.shape[1:]), *layers]))
    model.compile(keras.optimizers.Adam(0.02, use_ema=upstream == "averaged weights"), "mse")
    return model


def assert_power_is_1(y):
    assert power(as_complex(y)) == pytest.approx(1, rel=0.01)


def assert_refused(model, x, advice):
    with pytest.raises(ValueError, match=advice):
        model(x)


@pytest.mark.parametrize("wrap", [lambda model: model, Subclassed], ids=["graph", "subclassed"])
@pytest.mark.parametrize("upstream", UPSTREAM)
def test_the_power_is_right_after_every_fit(upstream, wrap):
    model = normalised(upstream, wrap)
    # On JAX, Keras itself cannot fit a model with averaged weights a second time.
    fails_twice = upstream == "averaged weights" and keras.backend.backend() == "jax"
    for _ in range(1 if fails_twice else 2):
        model.fit(X, X, verbose=0)
        assert_power_is_1(y := model.predict(X, batch_size=256, verbose=0))
        np.testing.assert_allclose(numpy(model(X[:1])), y[:1], atol=1e-5)


def test_validation_checkpoints_and_restored_weights_are_right(tmp_path):
    model, path = normalised(), tmp_path / "model.keras"
    callbacks = [
        keras.callbacks.ModelCheckpoint(path),
        keras.callbacks.EarlyStopping("loss", mode="max", patience=9, restore_best_weights=True),
    ]
    model.fit(X, X, epochs=2, callbacks=callbacks, verbose=0)
    assert_power_is_1(model(X))
    assert_power_is_1(keras.saving.load_model(path)(X))
    history = model.fit(X, X, validation_data=(X, 0 * X), verbose=0).history
    assert history.keys() == {"loss", "val_loss"}
    assert history["val_loss"][0] == pytest.approx(0.5, rel=0.01)


@tensorflow_only
def test_an_export_straight_after_fit_is_right(tmp_path):
    model = normalised()
    model.fit(X, X, verbose=0)
    model.export(tmp_path, verbose=False)
    assert_power_is_1(*serve(tmp_path, X))


def endless_batches():
    for x in itertools.cycle(np.split(X, 32)):
        yield x, x


def tensorflow_dataset():
    return pytest.importorskip("tensorflow").data.Dataset.from_tensor_slices((X, X)).batch(32)


@pytest.mark.parametrize("make", [endless_batches, tensorflow_dataset])
def test_any_kind_of_data(make):
    model = normalised()
    model.fit(make(), steps_per_epoch=10, shuffle=False, verbose=0)
    assert_power_is_1(model(X))


def test_a_loop_of_ones_own_is_refused_until_it_is_calibrated():
    model = normalised()
    model.train_on_batch(X, X)
    assert_refused(model, X, r"calibrate\(model, x\)")
    knp.calibrate(model, X)
    assert_power_is_1(model(X))
    with pytest.raises(ValueError, match="some power"):
        knp.calibrate(PowerNormalization(), 0 * X)


def test_a_loop_of_ones_own_tracks_a_drifting_power():
    layer = PowerNormalization()
    for step in range(60):
        layer(X[step::60] * (1 + step / 100), training=True)
    assert power(as_complex(layer(X * 1.6))) == pytest.approx(1, rel=0.03)


def test_the_tracked_gain_is_that_of_inference():
    inputs = keras.Input(X.shape[1:])
    x = keras.layers.BatchNormalization()(inputs)
    y = RAPPAmplifier()(x)
    model = keras.Model(inputs, [BussgangCompensator()(y, x, y), x])
    model.compile("adam", ["mse", "mse"])
    model.fit(X, [X, X], verbose=0)
    compensated, sent = map(as_complex, model(X))
    assert np.vdot(sent, compensated) / np.vdot(sent, sent) == pytest.approx(1, abs=0.005)


class Chain(keras.Model):
    def __init__(self, parts):
        super().__init__()
        self.parts = parts

    def call(self, x):
        for part in self.parts:
            x = part(x)
        return x


@pytest.mark.parametrize("is_called_first", [False, True])
@pytest.mark.parametrize(
    "build", [lambda parts: keras.Sequential([keras.Input((72, 2)), *parts]), Chain]
)
def test_a_changed_back_off_discards_what_was_measured_behind_it(build, is_called_first):
    parts = PowerNormalization(), BackOff(3), RAPPAmplifier(), BussgangCompensator()
    normalise, back_off, amplifier, compensator = parts
    model = build(list(parts))
    normalise.adapt(X)
    x = normalise(X)
    compensator.adapt(x, amplifier(back_off(x)))
    if is_called_first:
        model(X)
    back_off.db = 10
    assert_refused(model, X, "adapt")
    compensator.adapt(x, amplifier(back_off(x)))
    back_off.db = 10
    y, x = as_complex(model(X)), as_complex(x)
    assert np.vdot(x, y) / np.vdot(x, x) == pytest.approx(1, abs=1e-3)


def test_measurements_follow_a_model_that_has_grown():
    model = keras.Sequential(
        [keras.Input((144,)), knp.QAMMapper(), knp.OFDMModulator(), BackOff(3.7)]
    )
    assert knp.evaluation.spectrum(model, 100).acpr_db < -100
    model.add(RAPPAmplifier())
    assert knp.evaluation.spectrum(model).acpr_db == pytest.approx(-26.19, abs=0.1)
    for layer in (knp.AWGNChannel(0), knp.OFDMDemodulator(), knp.QAMDemapper()):
        model.add(layer)
    assert knp.evaluation.error_rates(model, [40], 100, progress=False).ber[0] == 0
    model.add(keras.layers.Rescaling(-1.0))
    assert knp.evaluation.error_rates(model, [40], 100, progress=False).ber[0] == 1


def test_one_invalid_bit_raises_and_spares_the_weights():
    bits = random_bits(256, 4)
    model = keras.Sequential(
        [keras.Input((4,)), knp.QAMMapper(), keras.layers.Flatten(), keras.layers.Dense(4)]
    )
    link = knp.NOMALink()
    model.compile("adam", "mse")
    bits[100, 1] = 2
    for each, data in (
        (model, (bits, bits)),
        (link, (bits, bits)),
        (link, (((bits, bits) for _ in range(3)),)),
    ):
        with pytest.raises(ValueError, match="0 and 1"):
            each.fit(*data, shuffle=False, verbose=0)
        history = each.fit(bits[:64], bits[:64], verbose=0).history
        assert np.isfinite(history["loss"]).all()


@tensorflow_only
def test_a_sorted_dataset_is_read_to_its_end():
    x, layer = np.concatenate([X, X, 3 * X, 3 * X]), PowerNormalization()
    knp.calibrate(
        layer, pytest.importorskip("tensorflow").data.Dataset.from_tensor_slices(x).batch(64)
    )
    assert_power_is_1(layer(x))


def test_a_checkpoint_of_averaged_weights_is_right(tmp_path):
    model, path = normalised("averaged weights"), tmp_path / "model.keras"
    callbacks = [keras.callbacks.SwapEMAWeights(True), keras.callbacks.ModelCheckpoint(path)]
    model.fit(X, X, epochs=2, callbacks=callbacks, verbose=0)
    assert_power_is_1(keras.saving.load_model(path)(X))


def test_a_stored_gain_is_refused_behind_a_back_off_from_the_call():
    inputs, compensator = keras.Input(X.shape[1:]), BussgangCompensator()
    compensator.adapt(X, X)
    assert_refused(keras.Model(inputs, compensator(BackOff(0)(inputs, db=6.0))), X, "in its call")
