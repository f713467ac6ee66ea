"""Decibels. These take Python numbers, NumPy arrays and tensors alike."""

from typing import Any

import numpy as np
from keras import ops


def from_db(db: Any) -> Any:
    """The power ratio `10**(db/10)`.

    >>> from_db(20)
    100.0
    """
    return 10.0 ** (db / 10.0)


def to_db(ratio: Any) -> Any:
    """`10 log10(ratio)` of a power ratio."""
    return 10.0 * (ops.log10(ratio) if ops.is_tensor(ratio) else np.log10(ratio))


def ebno_to_snr_db(ebno_db: Any, bits_per_symbol: float, code_rate: float = 1.0) -> Any:
    """The `snr_db` at which a signal of power 1 has this Eb/N0.

    >>> round(float(ebno_to_snr_db(10, bits_per_symbol=2)), 2)
    13.01
    """
    return ebno_db + to_db(bits_per_symbol * code_rate)
