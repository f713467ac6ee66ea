"""One discrete Fourier transform, from any range of indices to any other.

The transforms take I/Q or complex tensors and answer in kind, so that a complex signal meets the
FFT without a conversion.
"""

import functools

import numpy as np
from keras import ops

from keras_noma_papr.backend.compilation import outside_torch_compile
from keras_noma_papr.backend.fft import fft
from keras_noma_papr.backend.tensors import Tensor, has_accelerator
from keras_noma_papr.ops.iq import (
    as_signal,
    in_form_of,
    is_complex,
    signal_length,
    signal_shape,
    to_complex,
    to_iq,
)
from keras_noma_papr.ops.matrix_fft import is_without_fft, matrix_fft

# On a CPU, one matrix product beats the FFT of a short I/Q signal that is mostly padding, or mostly
# thrown away. Accelerators always take the FFT: they round the factors of a matrix product.
MATRIX_LIMIT = 2**15


def centred(count: int) -> range:
    """The frequency indices of `count` bins: lowest first, DC at `count // 2`."""
    return range(-(count // 2), count - count // 2)


def dft(x: Tensor, num_bins: int | None = None, scale: float | None = None) -> Tensor:
    """The `num_bins` bins around DC of the DFT of `x`: `[..., T, 2]` to `[..., num_bins, 2]`.

    Bins run from the lowest frequency up. By default it is the whole, unitary transform.
    """
    size = signal_length(signal_shape(x))
    return dft_bins(x, centred(num_bins or size), scale or size**-0.5)


def dft_bins(x: Tensor, bins: range, scale: float) -> Tensor:
    """The same for any range of frequency indices."""
    size = signal_length(signal_shape(x))
    return _transform(x, range(size), bins, -size, scale)


def inverse_dft(
    x: Tensor, size: int | None = None, scale: float | None = None, prefix: int = 0
) -> Tensor:
    """`size` samples from the bins around DC: `[..., N, 2]` to `[..., size, 2]`.

    By default it is the unitary inverse of `dft`. `prefix` adds that many earlier samples.
    """
    count = signal_length(signal_shape(x))
    size = size or count
    return inverse_dft_bins(x, centred(count), size, scale or size**-0.5, prefix)


def inverse_dft_bins(x: Tensor, bins: range, size: int, scale: float, prefix: int = 0) -> Tensor:
    """The same from any range of frequency indices."""
    return _transform(x, bins, range(-prefix, size), size, scale)


def for_fft(iq: Tensor) -> Tensor:
    """An I/Q signal in the form in which a chain of transforms is fastest."""
    return iq if is_without_fft() else to_complex(iq)


@outside_torch_compile
def _transform(x: Tensor, inputs: range, outputs: range, period: int, scale: float) -> Tensor:
    """`y[m] = scale * sum over n of x[n] exp(2j pi n m / period)`."""
    size = abs(period)
    short, long = sorted((len(inputs), len(outputs)))
    is_faster = 3 * short <= size and not is_complex(x) and not has_accelerator()
    if short * long <= MATRIX_LIMIT and (is_faster or is_without_fft()):
        return in_form_of(x, apply_matrix(to_iq(x), _matrix(inputs, outputs, period, scale)))
    if is_without_fft():
        order = -1 if period > 0 else 1  # swapping I and Q on both sides inverts the transform
        parts = [_spread(part, inputs, size) for part in ops.unstack(to_iq(x), axis=-1)]
        bins = matrix_fft(tuple(parts[::order]))[::order]
        return in_form_of(x, ops.stack([_select(y, outputs) for y in bins], axis=-1) * scale)
    scale *= size if period > 0 else 1  # the inverse FFT divides by its size
    z = as_signal(x) if is_complex(x) else to_complex(to_iq(x))
    if len(inputs) < len(outputs):  # scale the shorter side
        z = _select(fft(_spread(z * scale, inputs, size), period > 0), outputs)
    else:
        z = _select(fft(_spread(z, inputs, size), period > 0), outputs) * scale
    return in_form_of(x, z) if is_complex(x) else to_iq(z)


@functools.lru_cache(maxsize=32)
def _matrix(inputs: range, outputs: range, period: int, scale: float) -> np.ndarray:
    return iq_matrix(scale * np.exp(2j * np.pi * np.outer(inputs, outputs) / period))


def iq_matrix(factors: np.ndarray) -> np.ndarray:
    """A complex matrix `[N, M]` as the real one that `apply_matrix` takes."""
    rows = np.stack([factors, 1j * factors], axis=1)  # what a unit I and a unit Q turn into
    return rows.astype(np.complex64, order="C").view(np.float32).reshape(2 * len(factors), -1)


def apply_matrix(x: Tensor, matrix: np.ndarray) -> Tensor:
    """`[..., N, 2]` times an `iq_matrix`, as one real product: `[..., M, 2]`."""
    product = ops.matmul(ops.reshape(x, (-1, matrix.shape[0])), matrix)
    return ops.reshape(product, (*ops.shape(x)[:-2], matrix.shape[1] // 2, 2))


def _spread(x: Tensor, indices: range, size: int) -> Tensor:
    """Puts each value at its index modulo `size`, with zeros between."""
    if indices.start == 0 and len(indices) == size:
        return x
    gap = ops.zeros((*ops.shape(x)[:-1], size - len(indices)), x.dtype)
    if indices.start > 0 or indices.stop <= 0:  # a band that lies to one side of DC
        before, after = ops.split(gap, [indices.start % size], axis=-1)
        return ops.concatenate([before, x, after], axis=-1)
    negative, others = ops.split(x, [-indices.start], axis=-1)  # its gradient is one copy
    return ops.concatenate([others, gap, negative], axis=-1)


def _select(x: Tensor, indices: range) -> Tensor:
    if indices.start == 0:
        return x[..., : indices.stop]
    if indices.start > 0 or indices.stop <= 0:  # a band that lies to one side of DC
        return ops.take(x, np.mod(indices, x.shape[-1]).astype("int32"), axis=-1)
    if len(indices) == x.shape[-1]:
        return ops.concatenate(ops.split(x, [indices.stop], axis=-1)[::-1], axis=-1)
    return ops.concatenate([x[..., indices.start :], x[..., : indices.stop]], axis=-1)
