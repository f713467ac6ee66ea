import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from tests import signals
from tests.signals import as_complex, as_iq, gaussian


def own_model(weight):
    """It learns its gain, and its loss asks for more output than the amplifier has."""
    gain = keras.layers.Dense(2, use_bias=False, kernel_initializer="identity")
    layers = [keras.Input((16, 2)), knp.OFDMModulator(), knp.BackOff(6), gain, knp.RAPPAmplifier()]
    model = keras.Sequential([*layers, knp.SignalPenalty(knp.ACPRLoss(weight=weight))])
    model.compile(
        keras.optimizers.SGD(0.003), lambda _, y: -keras.ops.mean(y * y), steps_per_execution=10
    )
    return model


def fit(model, callback, steps):
    x = as_iq(gaussian(32 * steps, 16))
    return model.fit(x, x, callbacks=[callback], verbose=0).history


@pytest.mark.parametrize("weight", [5e-3, 0.1])
def test_the_limit_just_holds_in_the_users_own_model_from_any_weight(weight):
    keras.utils.set_random_seed(0)
    model = own_model(weight)
    history = fit(model, knp.AdaptiveMultipliers(acpr_db=-30, margin_db=0.4), 1500)
    fresh = as_complex(model(as_iq(gaussian(4000, 16, seed=1))))
    assert -30.8 < signals.acpr_db(fresh, 16) < -30
    assert history["acpr_db"] == [pytest.approx(-30.4, abs=0.3)]
    assert float(model.layers[-1].loss.slack.numpy()) == 0


def test_a_missed_limit_warns():
    with pytest.warns(UserWarning, match="misses acpr_db=-90"):
        fit(own_model(1e-4), knp.AdaptiveMultipliers(acpr_db=-90), 20)


def test_a_limit_needs_its_penalty():
    with pytest.raises(ValueError, match="one PAPRLoss"):
        fit(own_model(1), knp.AdaptiveMultipliers(papr_db=5), 1)
    with pytest.raises(ValueError, match="at least one"):
        knp.AdaptiveMultipliers()


def test_output_backoff_counts_from_saturation():
    loss = knp.OutputBackOffLoss(target_db=2, saturation=2, weight=0.5)
    assert float(loss(None, np.ones((2, 8), "complex64"))) == pytest.approx(0.5 * 4.0206, abs=1e-3)
    assert float(loss(None, np.full((2, 8), 2, "complex64"))) == 0
