"""Filters with memory, on rows that are each one period of a periodic signal."""

import numpy as np
from keras import ops

from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.envelope import magnitude
from keras_noma_papr.ops.fourier import centred, dft, inverse_dft
from keras_noma_papr.ops.iq import multiply, signal_length

__all__ = ["memory_polynomial"]


def memory_polynomial(x: Tensor, terms: np.ndarray, coefficients: np.ndarray) -> Tensor:
    """`y[n] = sum of c * x[n - d] * abs(x[n - e])**k` over the rows `(d, e, k)` of `terms`."""
    size, is_linear = signal_length(x.shape[:-1]), terms[:, 2] == 0
    # Linear memory is long, and costs least as a frequency response.
    taps = np.zeros(size, complex)
    np.add.at(taps, terms[is_linear, 0] % size, coefficients[is_linear])
    response = ops.convert_to_tensor(pairs(np.fft.fft(taps)[centred(size)]))
    y = inverse_dft(multiply(dft(x), response))
    if not (used := ~is_linear & (coefficients != 0)).any():
        return y

    # One matrix product turns the delayed powers of the envelope into each delay's complex gain.
    delays, columns = np.unique(terms[used, 0], return_inverse=True)
    features, rows = np.unique(terms[used, 1:], axis=0, return_inverse=True)
    matrix = np.zeros((len(features), len(delays)), complex)
    np.add.at(matrix, (rows, columns), coefficients[used])
    powers = [magnitude(x)[..., None]]
    while len(powers) < features[:, 1].max():
        powers.append(powers[-1] * powers[0])
    basis = ops.concatenate([_delayed(powers[k - 1], e) for e, k in features], axis=-1)
    gains = ops.matmul(basis, pairs(matrix).reshape(len(features), -1))
    for delay, gain in zip(delays, ops.split(gains, len(delays), axis=-1), strict=True):
        y = y + multiply(_delayed(x, delay), gain)
    return y


def resample(x: Tensor, size: int) -> Tensor:
    """The same period in `size` samples. What does not fit that rate is dropped."""
    if size == (given := x.shape[-2]):
        return x
    return inverse_dft(dft(x, min(size, given), scale=1 / given), size, scale=1.0)


def pairs(values: np.ndarray) -> np.ndarray:
    """NumPy constants of any shape as float32 I/Q."""
    return np.stack([values.real, values.imag], axis=-1).astype("float32")


def _delayed(x: Tensor, delay: int) -> Tensor:
    if not (delay := int(delay) % x.shape[-2]):
        return x
    return ops.concatenate([x[..., -delay:, :], x[..., :-delay, :]], axis=-2)
