import keras
import numpy as np
import pytest

from keras_noma_papr.ops.matrix_fft import matrix_fft
from tests.signals import gaussian, numpy


@pytest.mark.parametrize("size", [1, 280, 281, 288, 2 * 307, 4 * 3276, 65_521])
def test_equals_numpys_fft(size):
    x = gaussian(2, 3, size)
    real, imaginary = matrix_fft(tuple(map(keras.ops.convert_to_tensor, (x.real, x.imag))))
    expected = np.fft.fft(x.astype(complex))
    np.testing.assert_allclose(numpy(real) + 1j * numpy(imaginary), expected, atol=5e-6 * size**0.5)
