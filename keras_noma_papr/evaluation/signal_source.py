"""Draws the signal that a measurement is made on."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.evaluation.running import batches, borrowed, compiled, finite, layout_of
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.iq import to_iq
from keras_noma_papr.ops.ofdm import remove_prefix


class SignalSource:
    """A link's signal at one tap, or the output of the caller's own model."""

    def __init__(
        self,
        link: Any,
        tap: str,
        num_bits: int | None = None,
        oversampling: int = 4,
        cyclic_prefix: int = 0,
        saturation: float = 1.0,
    ) -> None:
        self.link, self.tap, self.layout = link, tap, layout_of(link, num_bits)
        if isinstance(link, AmplifiedLink):
            oversampling, cyclic_prefix = link.oversampling, link.cyclic_prefix
            saturation = link.amplifier.saturation
        self.framing = checks.framing(oversampling, cyclic_prefix)
        self.saturation = checks.positive("saturation", saturation)

    def measure(self, statistic: Callable, num_examples: int, seed: int) -> Iterator[np.ndarray]:
        """The statistic of each symbol, a batch at a time."""
        checks.integer("num_examples", num_examples)
        function = _statistic_of_bits(statistic, self.tap, self.framing)
        is_model = isinstance(self.link, keras.Model) and self.link.built
        run = compiled(self.link, function) if is_model else functools.partial(function, self.link)
        with borrowed(self.link, seed):
            for bits, count in batches(self.layout, num_examples, seed):
                yield finite(run(bits))[:count]


@functools.cache
def _statistic_of_bits(statistic: Callable, tap: str, framing: tuple[int, int]) -> Callable:
    def function(link: Any, bits: Tensor) -> Tensor:
        if isinstance(link, AmplifiedLink):
            signal = link.transmit(bits)[tap]
        else:
            signal = to_iq(link(ops.cast(bits, "float32")), "the link's output")
        return statistic(remove_prefix(signal, *framing))

    return function
