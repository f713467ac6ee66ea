"""A fast Fourier transform made of matrix products, for runtimes that have no FFT."""

import contextlib
import contextvars
import math
from collections.abc import Iterator

import numpy as np
from keras import ops

from keras_noma_papr.backend.export import is_portable_export
from keras_noma_papr.backend.tensors import Tensor

_IS_CHOSEN = contextvars.ContextVar("without_fft", default=False)

# Transforms up to this size are one product. It is above the widest 5G carrier's 275 blocks.
MAX_RADIX = 280

Parts = tuple[Tensor, Tensor]


@contextlib.contextmanager
def without_fft() -> Iterator[None]:
    """Within this, layers compute their transforms by matrix products.

    An export to LiteRT or ONNX does so by itself. This is for a SavedModel that another tool will
    convert later.
    """
    token = _IS_CHOSEN.set(True)
    try:
        yield
    finally:
        _IS_CHOSEN.reset(token)


def is_without_fft() -> bool:
    return _IS_CHOSEN.get() or is_portable_export()


def matrix_fft(parts: Parts) -> Parts:
    """What `keras.ops.fft` gives for real and imaginary parts `[..., size]`, at any size."""
    size = parts[0].shape[-1]
    shape = ops.shape(parts[0])
    real, imaginary = _rows(_reshaped(parts, size))
    return ops.reshape(real, shape), ops.reshape(imaginary, shape)


def _rows(x: Parts) -> Parts:
    size = x[0].shape[-1]
    if size <= MAX_RADIX:
        return _product(ops.matmul, x, _roots(np.outer(range(size), range(size)), size))
    first = max(n for n in range(1, math.isqrt(size) + 1) if size % n == 0)
    if first == 1:
        return _prime_rows(x)
    # Cooley and Tukey: short transforms down the columns of a table, and then along its rows.
    second = size // first
    columns = _reshaped(_rows(_reshaped(_transposed(x, first, second), first)), second, first)
    turned = _product(ops.multiply, columns, _roots(np.outer(range(second), range(first)), size))
    rows = _rows(_reshaped(_transposed(turned, second, first), second))
    return _reshaped(_transposed(rows, first, second), size)


def _prime_rows(x: Parts) -> Parts:
    """Bluestein: a convolution with a chirp, through transforms whose size is a power of 2."""
    size = x[0].shape[-1]
    padded = 1 << (2 * size - 2).bit_length()
    chirp = _roots(np.arange(size) ** 2, 2 * size)
    kernel = np.concatenate([chirp, np.zeros(padded - 2 * size + 1), chirp[:0:-1]]).conj()
    i, q = (ops.pad(p, [(0, 0), (0, padded - size)]) for p in _product(ops.multiply, x, chirp))
    i, q = _product(ops.multiply, _rows((i, q)), np.fft.fft(kernel) / padded)
    q, i = _rows((q, i))
    return _product(ops.multiply, (i[:, :size], q[:, :size]), chirp)


def _roots(powers: np.ndarray, order: int) -> np.ndarray:
    return np.exp(-2j * np.pi * (powers % order) / order)


def _product(times: Tensor, x: Parts, factors: np.ndarray) -> Parts:
    real = factors.real.astype("float32")
    imaginary = factors.imag.astype("float32")
    return times(x[0], real) - times(x[1], imaginary), times(x[0], imaginary) + times(x[1], real)


def _reshaped(x: Parts, *shape: int) -> Parts:
    return ops.reshape(x[0], (-1, *shape)), ops.reshape(x[1], (-1, *shape))


def _transposed(x: Parts, rows: int, columns: int) -> Parts:
    real, imaginary = _reshaped(x, rows, columns)
    return ops.transpose(real, (0, 2, 1)), ops.transpose(imaginary, (0, 2, 1))
