"""The oscillator models of TR 38.803, clauses 6.1.10 and 6.1.11."""

import numpy as np

# By the carrier frequency that each was fitted for: dBc/Hz at DC, zeros in hertz, and poles.
MODELS = {
    29.55e9: (32.0, (3e3, 550e3, 280e6), (1.0, 1.6e6, 30e6)),
    45e9: (35.65, (3e3, 451e3, 458e6), (1.0, 1.54e6, 30e6)),
    70e9: (39.49, (3e3, 396e3, 754e6), (1.0, 1.55e6, 30e6)),
}
ZERO_ORDERS, POLE_ORDERS = (2.37, 2.7, 2.53), (3.3, 3.3, 1.0)


def phase_noise_density(offset: np.ndarray, carrier_frequency: float) -> np.ndarray:
    """In rad**2/Hz on each side of the carrier: the nearest model, scaled by `20 log10` of it."""
    base = min(MODELS, key=lambda frequency: abs(frequency - carrier_frequency))
    level_db, zeros, poles = MODELS[base]
    rise = np.prod(1 + np.divide.outer(abs(offset), zeros) ** ZERO_ORDERS, axis=-1)
    fall = np.prod(1 + np.divide.outer(abs(offset), poles) ** POLE_ORDERS, axis=-1)
    return 10 ** (level_db / 10) * (carrier_frequency / base) ** 2 * rise / fall
