"""One discrete Fourier transform, from any range of indices to any other."""

import functools

import numpy as np
from keras import ops

from keras_noma_papr.ops.backend import Tensor, has_accelerator
from keras_noma_papr.ops.matrix_fft import is_without_fft, matrix_fft

__all__ = ["dft", "inverse_dft"]

# Up to this many coefficients one matrix product beats an FFT with its padding and shifts on a
# CPU. Accelerators always take the FFT: they round the factors of a matrix product.
MATRIX_LIMIT = 2**16


def centred(count: int) -> range:
    """The frequency indices of `count` bins: lowest first, DC at `count // 2`."""
    return range(-(count // 2), count - count // 2)


def dft(x: Tensor, num_bins: int | None = None, scale: float | None = None) -> Tensor:
    """The `num_bins` bins around DC of the DFT of `x`: `[..., T, 2]` to `[..., num_bins, 2]`.

    Bins run from the lowest frequency up. By default it is the whole, unitary transform.
    """
    size = x.shape[-2]
    return _transform(x, range(size), centred(num_bins or size), -size, scale or size**-0.5)


def inverse_dft(x: Tensor, size: int | None = None, scale: float | None = None) -> Tensor:
    """`size` samples from the bins around DC: `[..., N, 2]` to `[..., size, 2]`.

    By default it is the unitary inverse of `dft`.
    """
    size = size or x.shape[-2]
    return _transform(x, centred(x.shape[-2]), range(size), size, scale or size**-0.5)


def _transform(x: Tensor, inputs: range, outputs: range, period: int, scale: float) -> Tensor:
    """`y[m] = scale * sum over n of x[n] exp(2j pi n m / period)`."""
    if len(inputs) * len(outputs) <= MATRIX_LIMIT and not has_accelerator():
        return apply_matrix(x, _matrix(inputs, outputs, period, scale))
    parts = [_spread(part, inputs, abs(period)) for part in ops.unstack(x, axis=-1)]
    # Keras has no inverse FFT; swapping I and Q on both sides of the forward one gives it.
    order = -1 if period > 0 else 1
    fft: Tensor = matrix_fft if is_without_fft() else ops.fft
    parts = fft(tuple(parts[::order]))[::order]
    return ops.stack([_select(part, outputs) for part in parts], axis=-1) * scale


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
    gap = ops.zeros((*ops.shape(x)[:-1], size - len(indices)), "float32")
    return ops.concatenate([x[..., -indices.start :], gap, x[..., : -indices.start]], axis=-1)


def _select(x: Tensor, indices: range) -> Tensor:
    if indices.start == 0:
        return x[..., : indices.stop]
    return ops.concatenate([x[..., indices.start :], x[..., : indices.stop]], axis=-1)
