import subprocess
import sys

import numpy as np
import pytest

from keras_noma_papr.backend.fft import fft
from tests.harness import tensorflow_only
from tests.signals import gaussian

pytestmark = tensorflow_only

MANY_AT_ONCE = """
import os
import numpy as np, tensorflow as tf
tf.function(lambda x: x + 1, jit_compile=True)(1.0)  # XLA has now read its flags
import keras, keras_noma_papr as knp
assert "XLA_FLAGS" not in os.environ
inputs, x = keras.Input((72,), dtype="complex64"), np.ones((900, 72), "complex64")
model = keras.Model(inputs, [knp.BandPassFilter(1)(knp.BackOff(db)(inputs)) for db in range(10)])
for shape in ((900, 72), (None, 72)):
    run = tf.function(model, [tf.TensorSpec(shape, "complex64")], jit_compile=True)
    for _ in range(300):
        y = run(x)[0]
    np.testing.assert_allclose(y, x, atol=1e-5)
"""


@pytest.mark.slow
def test_many_ffts_at_once_do_not_deadlock_whatever_the_import_order(monkeypatch):
    monkeypatch.delenv("XLA_FLAGS", raising=False)
    subprocess.run([sys.executable, "-c", MANY_AT_ONCE], check=True, timeout=180)


@pytest.mark.parametrize("is_inverse", [False, True])
@pytest.mark.parametrize("batch", [41, None])
def test_pieces_give_the_whole_transform_and_its_gradient(batch, is_inverse):
    tf = pytest.importorskip("tensorflow")
    x, weights = gaussian(41, 3, 600), gaussian(41, 3, 600, seed=1)

    @tf.function(input_signature=[tf.TensorSpec((batch, 3, 600), "complex64")], jit_compile=True)
    def run(x):
        y = fft(x, is_inverse)
        return y, tf.gradients(y, x, weights)[0]

    matrix = (np.fft.ifft if is_inverse else np.fft.fft)(np.eye(600))
    for actual, expected in zip(run(x), (x @ matrix, weights @ matrix.conj()), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())
