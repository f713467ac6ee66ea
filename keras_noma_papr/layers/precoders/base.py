from typing import Any, Self

import keras
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.ops.beams import antenna_power, at_antennas, pseudo_inverse
from keras_noma_papr.ops.iq import Shape, in_form_of, nonzero, signal_shape, spec_in_form_of, to_iq

# Four times the sizes that we test.
MAX_ANTENNAS, MAX_STREAMS = 256, 64


class Precoder(Layer):
    """Base of the precoders: `precoder(symbols, channel_response)` gives the antennas' subcarriers.

    Symbols are `[..., streams, N]`, the channel is `[..., streams, antennas, N]`, and the result is
    `[..., antennas, N]`, each complex or I/Q. A subclass writes `directions` if it is linear, or
    else `precode`, which starts from zero forcing.

    Attributes:
        is_linear: Whether the result is just the symbols on their beams.
        separates: Whether it needs as many antennas as streams.
        num_passes: How often it transforms each antenna's signal, which sets its cost.
    """

    is_linear = False
    separates = True
    num_passes = 1

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True

    def directions(self, channel: Tensor) -> Tensor:
        """The beams `[..., streams, antennas, N, 2]`, at any power."""
        return pseudo_inverse(channel)

    def beams(self, channel: Tensor) -> Tensor:
        """The same with one scale for each example, which gives the antennas a mean power of 1."""
        directions = self.directions(channel)
        return directions * ops.rsqrt(nonzero(antenna_power(directions)))

    def precode(self, symbols: Tensor, channel: Tensor, beams: Tensor) -> Tensor:
        """The I/Q subcarriers. The users should hear a constant times what the `beams` give."""
        return at_antennas(beams, symbols)

    def call(self, symbols: Tensor, channel_response: Tensor) -> Tensor:
        streams = to_iq(symbols, "symbols")
        channel = to_iq(channel_response, "channel_response")
        self._output_shape(signal_shape(streams), signal_shape(channel))
        return in_form_of(symbols, self.precode(streams, channel, self.beams(channel)))

    def check_sizes(self, num_streams: int, num_antennas: int) -> None:
        if num_streams > MAX_STREAMS or num_antennas > MAX_ANTENNAS:
            raise ValueError(
                f"Expected at most {MAX_STREAMS} streams and {MAX_ANTENNAS} antennas. "
                f"Received: {num_streams} and {num_antennas}"
            )
        if self.separates and num_streams > num_antennas:
            raise ValueError(
                f"Expected no more streams than the {num_antennas} antennas can separate. Put "
                f"several users in a beam with BeamNOMA, or use RegularizedZeroForcing. "
                f"Received: {num_streams} streams"
            )

    def for_link(self, oversampling: int, amplifier: Amplifier) -> Self:
        """A link's own copy, with the same weights."""
        own = {"oversampling": oversampling} if "oversampling" in self.arguments() else {}
        return self.copy(**own)

    def copy(self, **changes: Any) -> Self:
        copy = type(self)(**self.arguments() | changes)
        for source, target in zip(self.trainable_weights, copy.trainable_weights, strict=False):
            target.assign(source.numpy())
        return copy

    def compute_output_spec(self, symbols: Tensor, channel_response: Tensor) -> keras.KerasTensor:
        shapes = signal_shape(symbols), signal_shape(channel_response)
        return spec_in_form_of(symbols, self._output_shape(*shapes))

    def _output_shape(self, symbols: Shape, channel: Shape) -> Shape:
        expected = (*channel[:-2], *channel[-1:])
        pairs = zip(symbols[:-2], expected[:-2], strict=False)
        fits = len(symbols) == len(expected) > 1 and symbols[-2:] == expected[-2:]
        if not fits or any(a != b and b not in (None, 1) and a is not None for a, b in pairs):
            raise ValueError(
                "Expected `symbols` to have shape [..., streams, N], and `channel_response` "
                f"[..., streams, antennas, N]. Received: shapes {symbols} and {channel}"
            )
        self.check_sizes(int(channel[-3] or 0), int(channel[-2] or 0))
        return (*symbols[:-2], *channel[-2:])
