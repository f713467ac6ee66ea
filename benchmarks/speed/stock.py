"""The paper's link as a user writes it with Sionna's blocks and TensorFlow's complex tensors."""

import tensorflow as tf
from sionna.phy import ofdm

MODES = {"graph": False, "XLA": True}
SUBCARRIERS, SAMPLES = 72, 288
GUARD = (SAMPLES - SUBCARRIERS) // 2

modulator, demodulator = ofdm.OFDMModulator(), ofdm.OFDMDemodulator(SAMPLES, 0, 0)


def to_samples(subcarriers: tf.Tensor) -> tf.Tensor:
    return 2 * modulator(tf.pad(subcarriers, [(0, 0), (GUARD, GUARD)])[:, None])


def to_bins(samples: tf.Tensor) -> tf.Tensor:
    return demodulator(samples)[:, 0] / 2


def to_subcarriers(samples: tf.Tensor) -> tf.Tensor:
    return to_bins(samples)[:, GUARD:-GUARD]


def power(x: tf.Tensor) -> tf.Tensor:
    return tf.square(tf.math.real(x)) + tf.square(tf.math.imag(x))


def scale(x: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    return x * tf.cast(factor, tf.complex64)


def amplify(x: tf.Tensor, backoff_db: float) -> tf.Tensor:
    x = x * 10 ** (-backoff_db / 20)
    return scale(x, (1 + power(x) ** 2) ** -0.25)
