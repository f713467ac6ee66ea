from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import FramingSource
from keras_noma_papr.layers.model import Model
from keras_noma_papr.layers.power_normalization import PowerNormalization
from keras_noma_papr.layers.precoders.base import Precoder
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import Shape, pairs, to_iq
from keras_noma_papr.transmitters.access import RateSplitting, SpatialMultiplexing
from keras_noma_papr.transmitters.pilots import pilots_of
from keras_noma_papr.transmitters.records import Transmission
from keras_noma_papr.waveforms.base import PlainOFDM
from keras_noma_papr.waveforms.grid import Grid


@register
class PrecodingTransmitter(Model, FramingSource):
    """`link.transmitter(bits, channel_response=h)`, to I/Q samples `[B, antennas, T]` of power 1.

    The bits come user after user, and `h` is `[B, users, antennas, N]`, complex or I/Q.

    Args:
        grid: The link's sizes.
        num_users, precoder, access: As in `MIMOLink`.
    """

    waveform = PlainOFDM()

    def __init__(
        self,
        grid: Grid,
        num_users: int,
        precoder: Precoder,
        access: SpatialMultiplexing,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.grid, self.num_users, self.precoder, self.access = grid, num_users, precoder, access
        count = access.num_streams(num_users)
        precoder.check_sizes(count, grid.num_transmit_antennas)
        if isinstance(access, RateSplitting) and not precoder.is_linear:
            raise ValueError(checks.expected("precoder", "linear for RateSplitting", precoder))
        self.mapper = access.mapper(grid, num_users)
        self.layout = self.mapper.layout
        self.normalization = PowerNormalization()
        # Each stream's pilot is the same chirp at its own delay, which its users can filter out.
        chirp = pilots_of(self.waveform, grid).values
        tones = np.arange(grid.num_subcarriers)
        self.stream_pilots = pairs(
            chirp * np.exp(2j * np.pi * np.outer(range(count), tones) / count)
        )

    @property
    def channel_shape(self) -> tuple[int, int, int]:
        return self.num_users, self.grid.num_transmit_antennas, self.grid.num_subcarriers

    def input_specs(self) -> dict[str, keras.InputSpec]:
        return {
            "bits": keras.InputSpec("float32", (None, self.layout.num_bits)),
            "channel_response": keras.InputSpec("float32", (None, *self.channel_shape, 2)),
        }

    def output_framing(self, shape: Shape) -> Framing:
        return self.grid.framing

    def map(self, bits: Tensor) -> Tensor:
        """The symbols `[B, streams, N]`."""
        self.layout.check(bits)
        symbols = self.mapper(bits)
        count = self.grid.num_subcarriers
        return ops.reshape(symbols, (-1, symbols.shape[-2] // count, count, 2))

    def precode(self, symbols: Tensor, channel: Tensor, with_pilot: bool = False) -> Transmission:
        """As `send`, before the normalisation."""
        beams = self.access.beams(self.precoder, channel)
        seen = self.access.stream_channels(channel)
        sent = Transmission(symbols, self.precoder.precode(symbols, seen, beams), beams=beams)
        if not with_pilot:
            return sent
        pilots = ops.add(ops.zeros_like(symbols), self.stream_pilots)
        return sent._replace(pilot=self.precoder.precode(pilots, seen, beams))

    def send(self, bits: Tensor, channel: Tensor, with_pilot: bool = False) -> Transmission:
        sent = self.precode(self.map(bits), channel, with_pilot)
        pilot = self.normalization(sent.pilot, training=False) if with_pilot else None
        subcarriers = self.normalization(sent.subcarriers, training=False)
        return sent._replace(subcarriers=subcarriers, pilot=pilot)

    def modulate(self, subcarriers: Tensor) -> Tensor:
        return self.grid.framing.modulate(subcarriers)

    def call(self, bits: Tensor, channel_response: Tensor = None) -> Tensor:
        return self.modulate(self.send(bits, self._checked(bits, channel_response)).subcarriers)

    def pilot_symbol(self, channel_response: Tensor) -> Tensor:
        """The samples of the precoded pilot symbol for these channels."""
        channel = to_iq(channel_response, "channel_response")
        bits = ops.zeros((ops.shape(channel)[0], self.layout.num_bits))
        return self.modulate(self.send(bits, self._checked(bits, channel), True).pilot)

    def _checked(self, bits: Tensor, given: Tensor) -> Tensor:
        channel = None if given is None else to_iq(given, "channel_response")
        shape = None if channel is None else tuple(channel.shape[:-1])
        rows = {bits.shape[0], shape and shape[0]} - {None}
        if not shape or shape[1:] != self.channel_shape or len(rows) > 1:
            what = f"of shape [batch, users, antennas, N] = {(bits.shape[0], *self.channel_shape)}"
            raise ValueError(checks.expected("channel_response", what, shape))
        return channel
