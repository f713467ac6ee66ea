import keras
import numpy as np
import pytest
from scipy.special import erfc

from keras_noma_papr import BussgangCompensator, RAPPAmplifier, ops
from tests import signals
from tests.harness import LayerContract
from tests.signals import as_iq, gaussian, numpy


class TestCompensator(LayerContract):
    def make(self):
        layer, x = BussgangCompensator(), gaussian(4, 4)
        layer.adapt(x, (0.3 - 0.4j) * x)
        return layer


@pytest.mark.parametrize("level", [0.5, 1.2, 2.0])
def test_gain_of_a_clipper_matches_the_closed_form(level):
    layer, x = BussgangCompensator(), as_iq(gaussian(1000, 400))
    layer.adapt(x, ops.clip(keras.ops.convert_to_tensor(x), level))
    expected = 1 - np.exp(-(level**2)) + np.sqrt(np.pi) / 2 * level * erfc(level)
    assert layer.gain == pytest.approx(expected, abs=2e-3)


def test_undoes_a_phase_shift():
    layer, x = BussgangCompensator(), gaussian(4, 8)
    layer.adapt(x, 0.5j * x)
    np.testing.assert_allclose(numpy(layer(0.5j * x)), x, atol=1e-6)


def test_tracks_the_gain_in_fit_and_saves_it(tmp_path):
    x = as_iq(gaussian(640, 32))
    inputs = keras.Input(x.shape[1:])
    amplified = RAPPAmplifier()(inputs)
    outputs = BussgangCompensator()(amplified, amplifier_input=inputs, amplifier_output=amplified)
    model = keras.Model(inputs, keras.layers.Dense(2)(outputs))
    model.compile("sgd", "mse")
    model.fit(x, x, verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    z = signals.as_complex(x)
    expected = np.vdot(z, signals.rapp(z)) / np.vdot(z, z)
    assert loaded.layers[2].gain == pytest.approx(expected, rel=0.01)
    np.testing.assert_allclose(numpy(loaded(x[:1])), numpy(model(x))[:1], atol=1e-5)


def test_never_acts_as_1_without_calibration():
    x = gaussian(2, 4)
    with pytest.raises(ValueError, match="adapt"):
        BussgangCompensator()(x)
    if keras.backend.backend() != "torch":
        model = LayerContract.sequential(BussgangCompensator(), x)
        assert np.isnan(model.predict_on_batch(x)).all()


def test_wrong_references():
    x = gaussian(2, 4)
    with pytest.raises(ValueError, match="both"):
        BussgangCompensator()(x, amplifier_input=x)
    with pytest.raises(ValueError, match="same shape"):
        BussgangCompensator().adapt(x, x[:1])
    with pytest.raises(ValueError, match="correlated"):
        BussgangCompensator().adapt(x, 0 * x)
