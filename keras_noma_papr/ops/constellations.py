"""Constellations that are a table of points, in which row `k` carries the bits of `k`."""

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import pairs
from keras_noma_papr.ops.messages import labels
from keras_noma_papr.ops.qam import axis_level


def standard_points(bits_per_symbol: int) -> np.ndarray:
    """I/Q `[2**m, 2]`: NR's BPSK and QAM (TS 38.211, section 5.1), and Gray-labelled 8-PSK."""
    if bits_per_symbol % 2 == 0:
        signs = 1 - 2 * labels(bits_per_symbol).reshape(-1, bits_per_symbol // 2, 2)
        return axis_level(list(signs.swapaxes(0, 1)))
    steps = np.arange(2**bits_per_symbol)
    first = np.pi / 4 if bits_per_symbol == 1 else 0.0
    angles = first + 2 * np.pi * steps / len(steps)
    return pairs(np.exp(1j * angles))[np.argsort(steps ^ (steps >> 1))]


def quarter_turns(count: int) -> np.ndarray:
    """The I/Q factors `[count, 2]` that turn every second symbol of pi/2-BPSK."""
    return pairs(1j ** (np.arange(count) % 2))


def look_up(table: Tensor, digits: Tensor, places: np.ndarray) -> Tensor:
    """The row of `table` for each row of float `digits` `[B, D]`. NaN digits give NaN."""
    rows = ops.matmul(digits, places.astype("float32")[:, None])
    is_valid = rows >= 0
    indices = ops.cast(ops.where(is_valid, rows, 0.0), "int32")[:, 0]
    return ops.where(is_valid, ops.take(table, indices, axis=0), float("nan"))


def log_likelihoods(codewords: Tensor, samples: Tensor, noise_power: Tensor) -> Tensor:
    """`-abs(y - x)**2 / no` for every codeword, less the term in `y` alone, as one product.

    Codewords `[M, 2 * S]`, samples `[2 * S, B]` and their noise power, likewise, give `[M, B]`.
    """
    precision = 1 / noise_power
    left = ops.concatenate([2 * codewords, -ops.square(codewords)], axis=1)
    return ops.matmul(left, ops.concatenate([samples * precision, precision], axis=0))
