"""Predistorters that a radio can run: one pass, and a few coefficients."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import arrays_as_text, number_array
from keras_noma_papr.layers.amplifiers.memory_polynomial import check_terms
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.blocks import run_on_stream
from keras_noma_papr.ops.envelope import clip, with_gain_table
from keras_noma_papr.ops.iq import in_form_of, pairs, to_iq
from keras_noma_papr.ops.memory import longest_delay, memory_polynomial


class FixedPoint(NamedTuple):
    """Signed `integers` `[coefficients, 2]`, for I and Q, in units of `2**-fraction_bits`."""

    integers: np.ndarray
    fraction_bits: int


class FeedForwardPredistorter(SignalLayer):
    """Base of the two. `captures.fit_predistorter` makes one, and `fit` can train it.

    The coefficients act on `v = x / max_input`, limited to an amplitude of 1. The result is
    multiplied by `max_input` again, and limited to `max_output`.

    Attributes:
        reach: The samples before and after the present one that the output depends on.
    """

    has_memory = False
    sample_rate: float | None = None
    reach = 0

    def __init__(
        self, coefficients: np.ndarray, max_input: float, max_output: float | None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.max_input = checks.positive("max_input", max_input)
        self.max_output = checks.optional_positive("max_output", max_output)
        self.kernel = self.add_trainable("kernel", pairs(coefficients))
        self.built = True

    @property
    def coefficients(self) -> np.ndarray:
        """Complex, as they are now."""
        return ops.convert_to_numpy(self.kernel) @ [1, 1j]

    def arguments(self) -> dict[str, Any]:
        return arrays_as_text(super().arguments())

    def fixed_point(self, bits: int = 16) -> FixedPoint:
        """The coefficients in words of so many bits, with the finest step that holds them all."""
        values = pairs(self.coefficients)
        largest = 2 ** (checks.integer("bits", bits, 2, 32) - 1) - 1
        fraction_bits = math.floor(math.log2(largest / float(abs(values).max())))
        return FixedPoint(np.round(values * 2.0**fraction_bits).astype(int), fraction_bits)

    def quantized(self, bits: int = 16) -> Self:
        """A copy with the coefficients of `fixed_point`. Its signal stays in floating point."""
        integers, fraction_bits = self.fixed_point(bits)
        rounded = integers @ [1, 1j] * 2.0**-fraction_bits
        return type(self)(**self.arguments() | {"coefficients": rounded})

    def stream(self, blocks: Iterable[Any]) -> Iterator[np.ndarray]:
        """Predistorts complex blocks of any lengths as one signal, which starts from silence.

        Each block's last `reach` samples come with the next, and one more block ends the stream.
        """
        what = "one-dimensional and complex, in a list or a generator"
        checked = (number_array("blocks", x, complex, 1, what) if np.size(x) else x for x in blocks)
        return run_on_stream(self, checked)

    def predistort(self, v: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, signal: Tensor) -> Tensor:
        y = self.predistort(clip(to_iq(signal) / self.max_input, 1.0)) * self.max_input
        return in_form_of(signal, y if self.max_output is None else clip(y, self.max_output))


@register
class TablePredistorter(FeedForwardPredistorter):
    """`v * g(abs(v))`, for a look-up table `g` with linear interpolation.

    Args:
        coefficients: The complex gains, at evenly spaced amplitudes from 0 to `max_input`.
        max_input, max_output: As in `FeedForwardPredistorter`.

    >>> complex(TablePredistorter([1, 1, 2], max_input=1)(np.array([0.75], "complex64"))[0])
    (1.125+0j)
    """

    def __init__(
        self, coefficients: Any, max_input: float, max_output: float | None = None, **kwargs: Any
    ) -> None:
        gains = number_array("coefficients", coefficients, complex, 1, "a list of complex gains")
        checks.integer("the number of coefficients", len(gains), 2)
        super().__init__(gains, max_input, max_output, **kwargs)

    def predistort(self, v: Tensor) -> Tensor:
        return with_gain_table(v, ops.convert_to_tensor(self.kernel))


@register
class PolynomialPredistorter(FeedForwardPredistorter):
    """A generalised memory polynomial: the sum of `c * v[n - d] * abs(v[n - e])**k`.

    A call takes each row as one period of a periodic signal. For any other signal, use `stream`.

    Args:
        terms: Rows `(d, e, k)`, as in `GeneralizedMemoryPolynomialAmplifier`.
        coefficients: The complex `c` of each term.
        sample_rate: In hertz. A link resamples to it.
        max_input, max_output: As in `FeedForwardPredistorter`.

    >>> layer = PolynomialPredistorter([(0, 0, 0), (1, 1, 2)], [1, 0.25], 1e8, max_input=1)
    >>> np.concatenate(list(layer.stream([[1, 0], [0]]))).real.round(4) + 0
    array([1.  , 0.25, 0.  ])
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
        rows, values = check_terms(terms, coefficients)
        super().__init__(values, max_input, max_output, **kwargs)
        self.terms = rows
        self.reach = longest_delay(rows)
        self.sample_rate = checks.positive("sample_rate", sample_rate)

    def predistort(self, v: Tensor) -> Tensor:
        return memory_polynomial(v, self.terms, self.kernel)
