import numpy as np

from keras_noma_papr.ops.iq import pairs


def pilot_subcarriers(count: int) -> np.ndarray:
    """A chirp `[1, count, 2]`: power 1 on every subcarrier, and a PAPR of about 2.6 dB."""
    return pairs(np.exp(1j * np.pi * np.arange(count) ** 2 / count))[None]
