"""Closed forms to set beside a simulation."""

from typing import Any

import numpy as np

from keras_noma_papr.ops.qam import check_bits_per_symbol
from keras_noma_papr.ops.units import from_db

__all__ = ["qam_ber"]


def qam_ber(snr_db: Any, bits_per_symbol: int = 2) -> Any:
    """The exact bit error rate of Gray-labelled square QAM in white noise.

    >>> f"{qam_ber(9.8):.1e}"
    '1.0e-03'
    """
    from scipy.special import erfc

    depth = check_bits_per_symbol(bits_per_symbol) // 2
    levels = np.arange(2**depth)
    gray = levels ^ (levels >> 1)
    wrong_bits = np.bitwise_count(gray[:, None] ^ gray).astype(int)
    # Each decision boundary that the noise crosses changes the number of wrong bits by one.
    distances = 2 * (levels[:-1] - levels[:, None]) + 1
    changes = np.diff(wrong_bits, axis=1) * np.sign(distances)
    scale = np.sqrt(1.5 * from_db(np.asarray(snr_db, float)) / (4**depth - 1))
    crossings = erfc(np.multiply.outer(scale, np.abs(distances))) / 2
    return np.sum(crossings * changes, axis=(-2, -1)) / (depth * len(levels))
