from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.channels.array import ArrayResponse
from keras_noma_papr.layers.channels.csi import NoisyCSI, OutdatedCSI
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.links.channel import Channel, check_prefix_covers
from keras_noma_papr.ops.beams import at_users, example_mean, stream_gain
from keras_noma_papr.ops.iq import conjugate, divide, multiply, squared_magnitude
from keras_noma_papr.receivers.observation import Observation
from keras_noma_papr.transmitters.access import RateSplitting, SpatialMultiplexing
from keras_noma_papr.transmitters.records import Transmission
from keras_noma_papr.waveforms.grid import Grid


class Downlink(Channel):
    """The channel of a `MIMOLink`. It is drawn first, since the transmitter precodes for it."""

    def __init__(
        self,
        grid: Grid,
        num_users: int,
        snr_db: Any,
        train_snr_db: tuple[float, float] | None,
        fading: FadingChannel | None,
        user_angles: Sequence[float] | None,
        csi: NoisyCSI | OutdatedCSI | None,
        knowledge: str,
        access: SpatialMultiplexing,
        **kwargs: Any,
    ) -> None:
        super().__init__(grid, num_users, snr_db, train_snr_db, None, **kwargs)
        checks.instance("fading", fading, FadingChannel | None, "a FadingChannel")
        fading = fading and fading.for_link(grid)
        self.array = ArrayResponse(grid.num_transmit_antennas, fading, user_angles)
        self.array.angles(num_users)
        checks.instance("csi", csi, NoisyCSI | OutdatedCSI | None, "a NoisyCSI or an OutdatedCSI")
        self.csi = csi and type(csi)(**csi.arguments())
        self.access = access
        known = ["perfect"] if isinstance(access, RateSplitting) else ["perfect", "pilots"]
        self.knowledge = checks.one_of("channel_knowledge", knowledge, known)
        delay = fading.delay_in_samples(grid) if fading else 0
        if grid.cyclic_prefix or knowledge == "pilots":
            check_prefix_covers(grid, grid.num_subcarriers if delay is None else delay)

    def _parse_snr(self, snr_db: Any) -> Any:
        return super()._parse_snr(snr_db if np.ndim(snr_db) else [snr_db] * self.num_users)

    @property
    def needs(self) -> tuple[str, ...]:
        told = "pilots" if self.knowledge == "pilots" else "channel_response"
        return told, "noise_power", *["perfect_csi"] * (self.csi is None)

    def draw(self, bits: Tensor) -> tuple[Tensor, tuple[Any, ...]]:
        sizes = (ops.shape(bits)[0],), self.num_users, self.grid.num_subcarriers
        known = response = self.array.draw(*sizes)
        if isinstance(self.csi, OutdatedCSI):
            known = self.csi(response, self.array.draw(*sizes), self.array.draw(*sizes))
        elif self.csi is not None:
            known = self.csi(response)
        return response, (known, self.knowledge == "pilots")

    def streams_of(self, user: int) -> list[int]:
        """The streams that this user's receiver demaps."""
        common = [self.num_users] if isinstance(self.access, RateSplitting) else []
        return [self.access.own_stream(user, self.num_users), *common]

    def gains(self, sent: Transmission, response: Tensor, user: int) -> Tensor:
        """`[B, streams, N, 2]`: from each of those streams to the user."""
        beams = ops.take(sent.beams, np.array(self.streams_of(user), "int32"), axis=1)
        return at_users(beams, response[:, user])

    def deliver(
        self, sent: Transmission, subcarriers: Tensor, pilot: Tensor, response: Tensor
    ) -> list[Observation]:
        heard = ops.unstack(at_users(response, subcarriers), axis=1)
        if pilot is not None:
            pilots = ops.unstack(at_users(response, pilot), axis=1)
            return [Observation(x, pilots=own) for x, own in zip(heard, pilots, strict=True)]
        gains = [self.gains(sent, response, user) for user in range(self.num_users)]
        gains = [own if own.shape[1] > 1 else own[:, 0] for own in gains]
        return [Observation(x, response=own) for x, own in zip(heard, gains, strict=True)]

    def gain_and_error(
        self, sent: Transmission, subcarriers: Tensor, response: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The one gain `[B, 1, 1, 2]` from the symbols to what the users hear, and the rest."""
        if type(self.access) is not SpatialMultiplexing:
            raise ValueError(
                checks.expected("access", "SpatialMultiplexing for an EVM", self.access)
            )
        heard = at_users(response, subcarriers)
        overlap = ops.mean(multiply(heard, conjugate(sent.symbols)), axis=(1, 2), keepdims=True)
        gain = overlap / example_mean(squared_magnitude(sent.symbols))
        return gain, divide(heard, gain) - sent.symbols

    def array_gain(self, sent: Transmission, subcarriers: Tensor, response: Tensor) -> Tensor:
        """That gain, over the one that the beams alone would give."""
        gain = self.gain_and_error(sent, subcarriers, response)[0]
        return gain / stream_gain(response, sent.beams)[:, 0]
