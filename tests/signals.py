"""Test signals, and NumPy float64 versions of the equations to check the package against."""

import keras
import numpy as np
from scipy.optimize import minimize_scalar


def numpy(tensor):
    return keras.ops.convert_to_numpy(tensor)


def gaussian(*shape, seed=0):
    """Complex Gaussian samples of power 1."""
    parts = np.random.default_rng(seed).normal(scale=0.5**0.5, size=(*shape, 2))
    return as_complex(parts).astype("complex64")


def random_bits(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 2, shape).astype("float32")


def as_iq(signal):
    return np.stack([signal.real, signal.imag], axis=-1).astype("float32")


def as_complex(iq):
    iq = np.asarray(numpy(iq), "float64")
    return iq[..., 0] + 1j * iq[..., 1]


def power(signal):
    return float(np.mean(np.abs(np.asarray(numpy(signal), "complex128")) ** 2))


def modulate(subcarriers, oversampling=4, cyclic_prefix=0):
    count = subcarriers.shape[-1]
    times = np.arange(-cyclic_prefix * oversampling, count * oversampling) / oversampling
    tones = np.exp(2j * np.pi * np.outer(np.arange(count) - count // 2, times) / count)
    return subcarriers @ tones / np.sqrt(count)


def rapp(x, p=2.0, saturation=1.0, gain=1.0):
    x = gain * np.asarray(x, "complex128")
    return x * (1 + (np.abs(x) / saturation) ** (2 * p)) ** (-1 / (2 * p))


def papr(signal):
    powers = np.abs(np.asarray(signal, "complex128")) ** 2
    return powers.max(-1) / powers.mean(-1)


def acpr_db(signal, num_subcarriers):
    spectrum = np.mean(np.abs(np.fft.fft(signal.reshape(-1, signal.shape[-1]))) ** 2, axis=0)
    main = np.arange(num_subcarriers) - num_subcarriers // 2
    lower, upper = (spectrum[main + side * num_subcarriers].sum() for side in (-1, 1))
    return 10 * np.log10(max(lower, upper) / spectrum[main].sum())


def gradient(function, x):
    """The gradient of `sum(function(x))`, on whichever backend is in use."""
    x = keras.ops.convert_to_tensor(x)
    if keras.backend.backend() == "jax":
        import jax

        return numpy(jax.grad(lambda x: function(x).sum())(x))
    if keras.backend.backend() == "torch":
        function(x.requires_grad_()).sum().backward()
        return numpy(x.grad)
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return numpy(tape.gradient(y, x))


def logit_scale(bits, logits):
    """The factor on the logits that gives the least cross-entropy: 1 if they are calibrated."""
    wrong = logits * (1 - 2.0 * bits)
    return minimize_scalar(lambda s: np.logaddexp(0, s * wrong).mean(), bounds=(0.01, 10)).x
