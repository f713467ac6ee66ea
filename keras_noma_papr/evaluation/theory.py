"""Closed forms to set beside a simulation."""

from typing import Any

import numpy as np

from keras_noma_papr.ops.qam import check_bits_per_symbol
from keras_noma_papr.ops.units import from_db


def qam_ber(snr_db: Any, bits_per_symbol: int = 2) -> Any:
    """The exact bit error rate of `QAMMapper`'s standard constellations in white noise.

    >>> f"{qam_ber(9.8):.1e}"
    '1.0e-03'
    """
    from scipy.special import erfc

    if check_bits_per_symbol(bits_per_symbol) % 2:
        return _psk_ber(from_db(np.asarray(snr_db, float)), bits_per_symbol)
    depth = bits_per_symbol // 2
    levels = np.arange(2**depth)
    gray = levels ^ (levels >> 1)
    wrong_bits = np.bitwise_count(gray[:, None] ^ gray).astype(int)
    # Each decision boundary that the noise crosses changes the number of wrong bits by one.
    distances = 2 * (levels[:-1] - levels[:, None]) + 1
    changes = np.diff(wrong_bits, axis=1) * np.sign(distances)
    scale = np.sqrt(1.5 * from_db(np.asarray(snr_db, float)) / (4**depth - 1))
    crossings = erfc(np.multiply.outer(scale, np.abs(distances))) / 2
    return np.sum(crossings * changes, axis=(-2, -1)) / (depth * len(levels))


def _psk_ber(snr: np.ndarray, bits_per_symbol: int) -> Any:
    """From Pawula's integral for the chance that noise turns a symbol past a decision boundary."""
    from scipy.integrate import fixed_quad

    steps = np.arange(2**bits_per_symbol)
    gray = steps ^ (steps >> 1)
    wrong_bits = [np.bitwise_count(gray ^ np.roll(gray, step)).mean() for step in steps]
    total = 0.0
    for step in range(len(steps) // 2):
        boundary = np.pi * (2 * step + 1) / len(steps)

        def density(angle: np.ndarray, boundary: float = boundary) -> np.ndarray:
            return np.exp(-np.multiply.outer(snr, (np.sin(boundary) / np.sin(angle)) ** 2)) / np.pi

        either_way = fixed_quad(density, 0, np.pi - boundary, n=200)[0]
        total += either_way * (wrong_bits[step + 1] - wrong_bits[step])
    return total / bits_per_symbol
