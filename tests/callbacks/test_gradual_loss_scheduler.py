import keras
import numpy as np
import pytest

from keras_noma_papr import GradualLossScheduler, PAPRLoss, SignalPenalty
from tests import signals
from tests.signals import as_iq, gaussian

X = as_iq(gaussian(8, 16))
FULL = 0.5 * signals.papr(signals.as_complex(X)).mean()


def make_model(where):
    """Its loss is the PAPR term alone, and stays as it is because nothing is learned."""
    identity = keras.layers.Dense(2, kernel_initializer="identity")
    nested = keras.Sequential([SignalPenalty(PAPRLoss(0.5))] if where == "layer" else [identity])
    model = keras.Sequential([keras.Input(X.shape[1:]), identity, nested])
    model.compile(keras.optimizers.SGD(0.0), "mse" if where == "layer" else PAPRLoss(0.5))
    return model


def shares(model, *callbacks, **options):
    logs = model.fit(X, X, validation_data=(X, X), callbacks=list(callbacks), verbose=0, **options)
    np.testing.assert_allclose(logs.history["val_loss"], logs.history["loss"], rtol=1e-5)
    return np.round(np.array(logs.history["loss"]) / FULL, 4).tolist()


@pytest.mark.parametrize("where", ["layer", "compile"])
def test_ramps_resumes_and_leaves_the_weights_on(where):
    model = make_model(where)
    assert shares(model, GradualLossScheduler(2, 4), epochs=3) == [0, 0, 0.25]
    assert shares(model, GradualLossScheduler(2, 4), initial_epoch=3, epochs=5) == [0.5, 0.75]
    assert shares(model) == [1]
    assert shares(model, GradualLossScheduler(1), epochs=2) == [0, 1]


@pytest.mark.parametrize("where", ["layer", "compile"])
def test_a_checkpoint_from_the_first_stage_has_the_weights_on(where, tmp_path):
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "model.keras")
    assert shares(make_model(where), GradualLossScheduler(5), checkpoint) == [0]
    assert shares(keras.saving.load_model(tmp_path / "model.keras")) == [1]


def test_raises_without_a_loss_to_schedule():
    model = make_model("compile")
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match="PAPRLoss or an ACPRLoss"):
        shares(model, GradualLossScheduler(1))
