"""Draws the signal that a measurement is made on."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import ancestors, symbolic_outputs
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.running import (
    batches,
    borrowed,
    check_ofdm_link,
    compiled,
    finite,
    layout_of,
    rows_per_batch,
)
from keras_noma_papr.framed import Framed, upstream_framing
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.model import Model
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import to_iq
from keras_noma_papr.ops.power import check_antenna_axes
from keras_noma_papr.transmitters.codes import CodedTransmitter
from keras_noma_papr.transmitters.ofdm import OFDMTransmitter


class SignalSource(Framed):
    """A link's signal at one tap, or the output of the caller's own model."""

    _title = "the measurement"

    def __init__(
        self,
        link: Any,
        tap: str,
        num_bits: int | None = None,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        saturation: float | None = None,
        framing: Framing | None = None,
        antenna_axes: Any = None,
    ) -> None:
        # Coded bits are as random as any, so the code is left out.
        link = link.transmitter if isinstance(link, CodedTransmitter) else link
        self.link, self.tap = link, tap
        self.layout = link.uncoded.layout if isinstance(link, Link) else layout_of(link, num_bits)
        self.antenna_axes = check_antenna_axes(antenna_axes)
        self.set_framing(oversampling, cyclic_prefix, framing)
        outputs = symbolic_outputs(link)[:1]
        amplifiers = [x for y in outputs for x, _ in ancestors(y) if isinstance(x, Amplifier)]
        if isinstance(link, Model):
            amplifiers = (
                [] if isinstance(link, OFDMTransmitter) else [check_ofdm_link(link).amplifier]
            )
            self.see(link.grid.framing)
        for output in outputs:
            self.see(upstream_framing(output))
        self.measured_framing: Any = self.framing
        if saturation is None:
            saturation = amplifiers[0].saturation if amplifiers else 1.0
        self.saturation = checks.positive("saturation", saturation)

    def measure(self, statistic: Callable, num_examples: int, seed: int) -> Iterator[np.ndarray]:
        """The statistic of each symbol without its prefix, a batch at a time."""
        checks.integer("num_examples", num_examples)
        run: Callable[[Tensor], Tensor] = functools.partial(self._of_own_model, statistic)
        if isinstance(self.link, Link | OFDMTransmitter):
            run = compiled(self.link, _statistic_of_link(statistic, self.tap))
        elif isinstance(self.link, keras.Model) and self.link.built:
            run = compiled(self.link, lambda _, bits: self._of_own_model(statistic, bits))
        with borrowed(self.link, seed):
            for bits, count in batches(self.layout, num_examples, seed, self._batch_size):
                yield finite(run(bits))[:count]

    @property
    def _batch_size(self) -> int:
        """Whole periods of a separate pilot, so that it has its true share of the symbols."""
        grid = self.link.grid if isinstance(self.link, Model) else None
        num_samples = grid.num_samples * grid.num_transmit_antennas if grid else 0
        period = self.link.pilot_period if getattr(self.link, "has_pilot_symbol", False) else 1
        return period * math.ceil(rows_per_batch(self.layout, num_samples) / period)

    def _of_own_model(self, statistic: Callable, bits: Tensor) -> Tensor:
        signal = to_iq(self.link(ops.cast(bits, "float32")), "the link's output")
        if self.tap == "amplifier":  # a spectrum needs the whole framing, and a PAPR does not
            self.measured_framing = self.framing_of(signal)
        return statistic(self.symbols_of(signal))


@functools.cache
def _statistic_of_link(statistic: Callable, tap: str) -> Callable:
    def function(link: Any, bits: Tensor) -> Tensor:
        signal = link.emission(bits, tap) if isinstance(link, Link) else link.samples_of(bits)
        return statistic(link.grid.framing.symbols(signal))

    return function
