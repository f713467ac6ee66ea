import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_noma_papr import BackOff, RAPPAmplifier
from tests import signals
from tests.harness import LayerContract
from tests.signals import gaussian, gradient, numpy


class TestRapp(LayerContract):
    def make(self):
        return RAPPAmplifier()


class TestBackOff(LayerContract):
    def make(self):
        return BackOff(2.5)


@given(st.sampled_from([0.5, 0.81, 1, 2, 3, 20]), st.floats(0.1, 10), st.floats(0.1, 10))
def test_follows_equation_4(p, saturation, gain):
    x = gaussian(200) * np.logspace(-4, 3, 200, dtype="float32")
    y = numpy(RAPPAmplifier(p, saturation, gain)(x))
    np.testing.assert_allclose(y, signals.rapp(x, p, saturation, gain), rtol=1e-5)


def test_saturation_is_2_165_db_above_the_1_db_compression_point():
    x = np.linspace(0.5, 1.2, 20001).astype("complex64")
    y = np.abs(numpy(RAPPAmplifier(p=2)(x)))
    at_1_db = np.argmin(np.abs(20 * np.log10(y / np.abs(x)) + 1))
    assert -20 * np.log10(y[at_1_db]) == pytest.approx(2.165, abs=1e-3)


@pytest.mark.parametrize("p", [0.5, 2, 3, 500])
def test_slope_is_right_at_zero_at_the_knee_and_in_saturation(p):
    amplitudes = np.array([0, 0.5, 1, 2, 1e9], "float32")
    slope = gradient(lambda x: RAPPAmplifier(p)(x)[..., 0], signals.as_iq(amplitudes))[:, 0]
    with np.errstate(over="ignore"):
        expected = (1 + amplitudes.astype("float64") ** (2 * p)) ** (-1 - 1 / (2 * p))
    np.testing.assert_allclose(slope, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["p", "saturation", "gain"])
@pytest.mark.parametrize("value", [0, -1, float("nan"), "2"])
def test_wrong_arguments(name, value):
    with pytest.raises((ValueError, TypeError), match=f"`{name}`"):
        RAPPAmplifier(**{name: value})


def test_back_off_changes_in_a_compiled_model():
    layer, x = BackOff(20), gaussian(2, 4)
    model = LayerContract.sequential(layer, x)
    np.testing.assert_allclose(model.predict_on_batch(x), x / 10, rtol=1e-5)
    layer.db = 16.3
    assert layer.db == 16.3
    np.testing.assert_allclose(model.predict_on_batch(x), x * 10 ** (-16.3 / 20), rtol=1e-5)
