import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.look_up_table import LookUpTableAmplifier
from keras_noma_papr.layers.amplifiers.memory_polynomial import GeneralizedMemoryPolynomialAmplifier
from keras_noma_papr.standards.amplifiers import COEFFICIENTS, SAMPLE_RATES

# The first is small enough to give the small-signal gain.
TABLE_INPUTS = np.linspace(1e-3, 1, 400)


def reference_amplifier(name: str) -> Amplifier:
    """One of the amplifiers of TR 38.803. Inputs above an amplitude of 1 are limited.

    Args:
        name: `"GaAs 2 GHz"`, `"GaN 2 GHz"`, `"CMOS 28 GHz"` or `"GaN 28 GHz"`; or with memory,
            `"GaAs GMP"` or `"GaN GMP"`.

    >>> round(abs(complex(reference_amplifier("GaN 2 GHz")(np.array([0.5], "complex64"))[0])), 3)
    0.461
    """
    rows = COEFFICIENTS[checks.one_of("name", name, COEFFICIENTS)]
    if name not in SAMPLE_RATES:
        gains = np.polynomial.polynomial.polyval(TABLE_INPUTS**2, rows[0, 0])
        return LookUpTableAmplifier(TABLE_INPUTS, TABLE_INPUTS * gains)
    terms = [
        (delay, delay + lag, 2 * k) for (delay, lag), row in rows.items() for k in range(len(row))
    ]
    coefficients = np.concatenate(list(rows.values()))
    return GeneralizedMemoryPolynomialAmplifier(
        terms, coefficients, SAMPLE_RATES[name], max_input=1
    )
