from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier, number_array
from keras_noma_papr.ops.envelope import clip
from keras_noma_papr.ops.memory import longest_delay, memory_polynomial

MAX_DELAY, MAX_POWER = 1024, 32


def check_terms(terms: Any, coefficients: Any) -> tuple[np.ndarray, np.ndarray]:
    """Those of a generalised memory polynomial, as arrays."""
    what = f"integer rows (d, e, k), with delays up to {MAX_DELAY} and k from 0 to {MAX_POWER}"
    rows = number_array("terms", terms, int, 2, what)
    in_range = abs(rows).max() <= MAX_DELAY and np.isin(rows[:, -1], range(MAX_POWER + 1)).all()
    if rows.shape[1] != 3 or not in_range:
        raise ValueError(checks.expected("terms", what, terms))
    what = f"{len(rows)} complex numbers, one per term"
    values = number_array("coefficients", coefficients, complex, 1, what)
    if len(values) != len(rows):
        raise ValueError(checks.expected("coefficients", what, coefficients))
    return rows, values


@register
class GeneralizedMemoryPolynomialAmplifier(Amplifier):
    """`y[n] = sum of c * x[n - d] * abs(x[n - e])**k` over terms `(d, e, k)`, after Morgan et al.

    The input is limited to `max_input` first, so that nothing can drive the polynomial into its
    tail. Each row is taken as one period of a periodic signal, as an OFDM symbol is.
    `captures.fit_amplifier` makes one from a recording.

    Args:
        terms: Rows of signal delay `d`, envelope delay `e` and envelope power `k`. Delays are in
            samples, and may be negative.
        coefficients: The complex `c` of each term.
        sample_rate: In hertz. A link resamples to it; a direct call must be at this rate.
        max_input: The largest input amplitude for which the coefficients hold.
        max_output: A limit on the output amplitude, which is then the `saturation`. Without it,
            that is the most that a constant input can give.

    >>> terms = [(0, 0, 0), (0, 1, 2)]
    >>> amplifier = GeneralizedMemoryPolynomialAmplifier(terms, [1, -0.25], 1e8, max_input=1)
    >>> amplifier.saturation
    0.75
    """

    has_memory = True

    def __init__(
        self,
        terms: Any,
        coefficients: Any,
        sample_rate: float,
        max_input: float,
        max_output: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.terms, self.coefficients = check_terms(terms, coefficients)
        self.reach = longest_delay(self.terms)
        powers = self.terms[:, 2]
        self.sample_rate = checks.positive("sample_rate", sample_rate)
        self.max_input = checks.positive("max_input", max_input)
        self.max_output = None if max_output is None else checks.positive("max_output", max_output)

        # For an input scaled to at most 1, whatever the recording's units.
        self.scaled = self.coefficients * self.max_input ** (powers + 1)
        if not (gain := abs(self.coefficients[powers == 0].sum())):
            what = "such that small signals pass: the terms with k = 0 must not sum to 0"
            raise ValueError(checks.expected("coefficients", what, coefficients))
        steady = np.linspace(0, 1, 4097)[:, None] ** (powers + 1) @ self.scaled
        self.saturation = self.max_output or float(abs(steady).max())
        self.input_saturation = self.saturation / float(gain)

    def amplify(self, x: Tensor) -> Tensor:
        y = memory_polynomial(clip(x / self.max_input, 1.0), self.terms, self.scaled)
        return y if self.max_output is None else clip(y, self.max_output)


@register
class MemoryPolynomialAmplifier(GeneralizedMemoryPolynomialAmplifier):
    """`y[n] = sum of coefficients[m, k] * x[n - d] * abs(x[n - d])**k`, at `d = first_delay + m`.

    Args:
        coefficients: Complex, `[delays, powers]`. Column 0 is linear, and column 2 third order.
        first_delay: Negative for taps before the main one.
        sample_rate, max_input, max_output: As in `GeneralizedMemoryPolynomialAmplifier`.

    >>> amplifier = MemoryPolynomialAmplifier([[1, 0, -0.25], [0.5, 0, 0]], 1e8, max_input=1)
    >>> [round(abs(complex(y)), 4) for y in amplifier(np.array([5, 0, 0], "complex64"))]
    [0.75, 0.5, 0.0]
    """

    def __init__(
        self,
        coefficients: Any,
        sample_rate: float,
        max_input: float,
        max_output: float | None = None,
        first_delay: int = 0,
        **kwargs: Any,
    ) -> None:
        table = number_array("coefficients", coefficients, complex, 2, "complex [delays, powers]")
        first_delay = checks.integer("first_delay", first_delay, -MAX_DELAY, MAX_DELAY)
        rows, powers = np.indices(table.shape).reshape(2, -1)
        terms = np.c_[rows + first_delay, rows + first_delay, powers]
        super().__init__(terms, table.ravel(), sample_rate, max_input, max_output, **kwargs)
        self.coefficients, self.first_delay = table, first_delay
