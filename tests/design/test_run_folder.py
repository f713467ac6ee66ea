import keras
import numpy as np
import pytest

from keras_noma_papr import LearnedWaveform, OFDMLink, design, evaluation
from keras_noma_papr.files import replacing

X = np.linspace(0, 1, 8, dtype="float32")[:, None]


def train(run, *callbacks):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="ones")])
    model.compile(keras.optimizers.Adam(0.1), "mse")
    run.fit("model", model, X, -X, epochs=4, callbacks=callbacks, verbose=0)
    return model


def interrupt(epoch, logs):
    if epoch == 2:
        raise KeyboardInterrupt


def test_an_interrupted_fit_ends_where_an_unbroken_one_does(tmp_path):
    unbroken = train(design.RunFolder(tmp_path, {"seed": 1}))
    run, epochs = design.RunFolder(tmp_path, {"seed": 2}), []
    with pytest.raises(KeyboardInterrupt):
        train(run, keras.callbacks.LambdaCallback(on_epoch_begin=interrupt))
    for _ in range(2):  # the second time, nothing is left to do
        resumed = train(run, keras.callbacks.LambdaCallback(lambda epoch, _: epochs.append(epoch)))
        np.testing.assert_allclose(resumed.get_weights()[0], unbroken.get_weights()[0], rtol=1e-5)
    assert epochs == [2, 3]


def test_kept_values_belong_to_their_settings(tmp_path):
    assert design.RunFolder(tmp_path, {"p": 2}).keep("value", lambda: 1.5) == 1.5
    assert design.RunFolder(tmp_path, {"p": 3}).keep("value", lambda: 2.5) == 2.5
    run = design.RunFolder(tmp_path, {"p": 2, "out": "moved"})
    run.save_results(value=run.keep("value", pytest.fail))
    assert evaluation.load(tmp_path / "results.json") == {"settings": {"p": 2}, "value": 1.5}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "results.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_finished_results_are_not_overwritten_by_other_settings(tmp_path):
    design.RunFolder(tmp_path, {"p": (2, 3)}).save_results()
    design.RunFolder(tmp_path, {"p": (2, 3)})
    with pytest.raises(ValueError, match="--out"):
        design.RunFolder(tmp_path, {"p": 3})


@pytest.mark.slow
@pytest.mark.long
def test_two_designs_in_one_folder_stay_apart(tmp_path, capsys):
    link, run = OFDMLink(LearnedWaveform(4, 1, 4, 1), 12), design.RunFolder(tmp_path, {})

    def weights(acpr_db):
        options = {"run": run, "check_bits": 2**17, "verbose": 0}
        designed, _ = design.train_to_specification(
            link, design.Specification(acpr_db), 40, **options
        )
        return np.concatenate([weight.numpy().ravel() for weight in designed.trainable_weights])

    first, second = weights(-25), weights(-30)
    assert "Resuming" not in capsys.readouterr().out
    assert np.abs(first - second).max() > 1e-3
    np.testing.assert_array_equal(weights(-25), first)


def test_models_that_differ_in_a_layer_or_the_loss_keep_their_own_progress(tmp_path):
    run, x = design.RunFolder(tmp_path, {}), np.ones((4, 2), "float32")
    for activation, loss in [("relu", "mse"), ("tanh", "mse"), ("tanh", "mae"), ("tanh", "mae")]:
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2, activation)])
        model.compile("sgd", loss)
        run.fit("model", model, x, x, epochs=1, verbose=0)
    assert len(list(run.progress.glob("model-*"))) == 3
