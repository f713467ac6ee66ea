"""Filters with memory, on rows that are each one period of a periodic signal."""

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.envelope import magnitude
from keras_noma_papr.ops.fourier import centred, dft, inverse_dft
from keras_noma_papr.ops.iq import multiply, pairs, signal_length


def memory_polynomial(x: Tensor, terms: np.ndarray, coefficients: np.ndarray) -> Tensor:
    """`y[n] = sum of c * x[n - d] * abs(x[n - e])**k` over the rows `(d, e, k)` of `terms`."""
    size, is_linear = signal_length(x.shape[:-1]), terms[:, 2] == 0
    # Linear memory is long, and costs least as a frequency response.
    taps = np.zeros(size, complex)
    np.add.at(taps, terms[is_linear, 0] % size, coefficients[is_linear])
    response = ops.convert_to_tensor(pairs(np.fft.fft(taps)[centred(size)]))
    y = inverse_dft(multiply(dft(x), response))
    used = ~is_linear & (coefficients != 0)
    if not used.any():
        return y

    # One convolution turns the powers of the envelope into the complex gain of each delay.
    delays, lags, powers = terms[used].T
    kernel = np.zeros((np.ptp(lags) + 1, powers.max(), np.ptp(delays) + 1), complex)
    np.add.at(kernel, (lags.max() - lags, powers - 1, delays.max() - delays), coefficients[used])
    rows = ops.reshape(x, (-1, size, 2))
    basis = [magnitude(_extended(rows, lags))]
    while len(basis) < powers.max():
        basis.append(basis[-1] * basis[0])
    weights = ops.convert_to_tensor(pairs(kernel).reshape(*kernel.shape[:2], -1))
    gains = ops.conv(ops.stack(basis, axis=-1), weights, data_format="channels_last")
    rows = _extended(rows, delays)
    parts = enumerate(ops.split(gains, kernel.shape[2], axis=-1))
    return y + ops.reshape(sum(multiply(rows[:, n : n + size], g) for n, g in parts), ops.shape(x))


def resample(x: Tensor, size: int) -> Tensor:
    """The same period in `size` samples. What does not fit that rate is dropped."""
    if size == (given := x.shape[-2]):
        return x
    return inverse_dft(dft(x, min(size, given), scale=1 / given), size, scale=1.0)


def _extended(rows: Tensor, delays: np.ndarray) -> Tensor:
    """Periodic rows `[B, T, 2]`, continued as far as any of these delays reaches."""
    times = np.arange(-delays.max(), rows.shape[1] - delays.min())
    return ops.take(rows, (times % rows.shape[1]).astype("int32"), axis=1)
