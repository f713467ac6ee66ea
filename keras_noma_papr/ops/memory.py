"""Filters with memory, on rows that are each one period of a periodic signal."""

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.envelope import magnitude
from keras_noma_papr.ops.fourier import dft, inverse_dft
from keras_noma_papr.ops.iq import multiply, pairs, signal_length


def memory_polynomial(x: Tensor, terms: np.ndarray, coefficients: Tensor) -> Tensor:
    """`y[n] = sum of c * x[n - d] * abs(x[n - e])**k` over the rows `(d, e, k)` of `terms`.

    The `coefficients` are complex in NumPy, or an I/Q tensor `[terms, 2]` that may be trained.
    """
    is_numpy = isinstance(coefficients, np.ndarray)
    coefficients = ops.convert_to_tensor(pairs(coefficients) if is_numpy else coefficients)
    size = signal_length(x.shape[:-1])
    is_linear = terms[:, 2] == 0
    # Linear memory is long, and costs least as a frequency response.
    taps = _summed(coefficients, is_linear, terms[is_linear, 0] % size, size)
    y = inverse_dft(multiply(dft(x), dft(taps, scale=1.0)))
    if is_linear.all():
        return y

    # One product turns the powers of the envelope into the complex gain of each delay.
    delays, delay_index = np.unique(terms[~is_linear, 0], return_inverse=True)
    envelopes, envelope_index = np.unique(terms[~is_linear, 1:], axis=0, return_inverse=True)
    places = delay_index * len(envelopes) + envelope_index
    kernel = _summed(coefficients, ~is_linear, places, len(delays) * len(envelopes))
    kernel = ops.transpose(ops.reshape(kernel, (len(delays), -1, 2)), (2, 0, 1))
    reach = longest_delay(terms[~is_linear])
    times = (np.arange(-reach, size + reach) % size).astype("int32")
    rows = ops.take(ops.reshape(x, (-1, size, 2)), times, axis=1)
    powers = [magnitude(rows)]
    while len(powers) < envelopes[:, 1].max():
        powers.append(powers[-1] * powers[0])

    def delayed(values: Tensor, delay: int) -> Tensor:
        return ops.reshape(values[:, reach - delay : reach - delay + size], (-1,))

    basis = ops.stack([delayed(powers[k - 1], e) for e, k in envelopes.tolist()])
    a, b = ops.split(ops.matmul(ops.reshape(kernel, (2 * len(delays), -1)), basis), 2)
    i, q = (
        ops.stack([delayed(part, d) for d in delays.tolist()])
        for part in ops.unstack(rows, axis=-1)
    )
    parts = [ops.sum(a * i - b * q, axis=0), ops.sum(a * q + b * i, axis=0)]
    return y + ops.reshape(ops.stack(parts, axis=-1), ops.shape(x))


def _summed(coefficients: Tensor, chosen: np.ndarray, places: np.ndarray, count: int) -> Tensor:
    """`[count, 2]`, with each chosen coefficient added at its place."""
    values = ops.take(coefficients, np.flatnonzero(chosen).astype("int32"), axis=0)
    return ops.segment_sum(values, places.astype("int32"), count)


def resample(x: Tensor, size: int) -> Tensor:
    """The same period in `size` samples. What does not fit that rate is dropped."""
    if size == (given := x.shape[-2]):
        return x
    return inverse_dft(dft(x, min(size, given), scale=1 / given), size, scale=1.0)


def longest_delay(terms: np.ndarray) -> int:
    """In samples to either side, of the signal or of its envelope."""
    return int(abs(terms[:, :2]).max())
