import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_noma_papr import BandPassFilter, OFDMDemodulator, OFDMModulator
from tests import signals
from tests.harness import LayerContract
from tests.signals import gaussian, numpy


class TestModulator(LayerContract):
    def make(self):
        return OFDMModulator(oversampling=3, cyclic_prefix=2)


class TestDemodulatorByFFT(LayerContract):
    def make(self):
        return OFDMDemodulator(oversampling=2, cyclic_prefix=5)

    def example(self):
        return gaussian(3, 512)


class TestFilter(LayerContract):
    def make(self):
        return BandPassFilter(oversampling=2, cyclic_prefix=1)


# The larger sizes take the FFT, and the smaller ones the matrix.
@given(st.sampled_from([1, 2, 7, 72, 257, 300]), st.integers(1, 5), st.integers(0, 1))
def test_follows_the_equation_and_inverts(count, oversampling, prefix):
    x = gaussian(2, count)
    symbol = numpy(OFDMModulator(oversampling, prefix)(x))
    np.testing.assert_allclose(symbol, signals.modulate(x, oversampling, prefix), atol=2e-5)
    np.testing.assert_allclose(numpy(OFDMDemodulator(oversampling, prefix)(symbol)), x, atol=2e-5)


@pytest.mark.parametrize("count", [9, 72, 301])
def test_filter_keeps_exactly_the_subcarriers(count):
    x = gaussian(2, 4 * count)
    band = np.arange(count) - count // 2
    expected = np.zeros_like(x)
    expected[:, band] = np.fft.fft(x)[:, band]
    np.testing.assert_allclose(numpy(BandPassFilter(4)(x)), np.fft.ifft(expected), atol=1e-5)


@pytest.mark.parametrize("layer", [OFDMDemodulator, BandPassFilter])
def test_length_must_fit_the_oversampling(layer):
    for x in (gaussian(2, 30), keras.Input((30,), dtype="complex64")):
        with pytest.raises(ValueError, match=r"30 samples, Framing\(oversampling=4"):
            layer(4)(x)


def test_wrong_arguments():
    with pytest.raises(TypeError, match=r"oversampling=2\.5"):
        OFDMModulator(2.5)
    with pytest.raises(ValueError, match="cyclic_prefix=-1"):
        OFDMModulator(4, -1)
    with pytest.raises(ValueError, match="at most the 8 subcarriers"):
        OFDMModulator(4, 9)(gaussian(1, 8))
    with pytest.raises(ValueError, match="known"):
        OFDMModulator()(keras.Input((None, 2)))
    with pytest.raises(TypeError, match="dtype=int32"):
        OFDMModulator()(np.ones((3, 8, 2), "int32"))


def test_sequential_without_complex_input_says_so():
    with pytest.raises(ValueError, match=r'keras.Input\(..., dtype="complex64"\)'):
        keras.Sequential([OFDMModulator()])(gaussian(3, 8))
