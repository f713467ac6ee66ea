"""How the users of an antenna array share its streams. Each scheme is a recipe for a link."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.layers.precoders.base import Precoder
from keras_noma_papr.ops.beams import STREAM_AXIS, common_direction, with_shares
from keras_noma_papr.ops.iq import conjugate
from keras_noma_papr.ops.messages import check_bits_per_user, check_shares
from keras_noma_papr.ops.qam import check_bits_per_symbol
from keras_noma_papr.transmitters.constellations import Constellation, LearnedConstellation
from keras_noma_papr.transmitters.records import BitLayout
from keras_noma_papr.transmitters.superposition import NOMATransmitter
from keras_noma_papr.waveforms.grid import Grid


@register
@dataclasses.dataclass(frozen=True)
class SpatialMultiplexing(Configurable):
    """One stream of QAM for each user. It is also the base of the other schemes."""

    def num_streams(self, num_users: int) -> int:
        """Those that the precoder separates."""
        return num_users

    def own_stream(self, user: int, num_users: int) -> int:
        return user

    def stream_channels(self, channel: Tensor) -> Tensor:
        """From the users' channels to those that the precoder sees."""
        return channel

    def beams(self, precoder: Precoder, channel: Tensor) -> Tensor:
        return precoder.beams(self.stream_channels(channel))

    def mapper(self, grid: Grid, num_users: int) -> keras.Layer:
        """A layer with a `layout`, from bits to one stream's symbols after another's."""
        return StreamMapper(grid.bits_per_symbol, num_users, grid.num_subcarriers)


@register
@dataclasses.dataclass(frozen=True)
class BeamNOMA(SpatialMultiplexing):
    """Several users in each beam, with a `SuperpositionEncoder` and its receivers.

    With `S` beams, user `u` is in beam `u % S`, so the best users come first in each.

    Args:
        bits_per_user: For the users of one beam, best channel first.
        constellation, detector: As in `NOMALink`. By default both are learned.
        aim: The weights of those users in the direction of their beam. By default it points at
            the best one.
    """

    bits_per_user: Sequence[int] = (2, 2)
    constellation: Constellation = dataclasses.field(default_factory=LearnedConstellation)
    detector: Any = None
    aim: Sequence[float] | None = None

    def __post_init__(self) -> None:
        size = len(sizes := check_bits_per_user(self.bits_per_user))
        checks.instance("constellation", self.constellation, Constellation, "a Constellation")
        aim = np.eye(size)[0] if self.aim is None else self.aim
        vars(self).update(bits_per_user=sizes, aim=check_shares("aim", aim, size))

    def num_streams(self, num_users: int) -> int:
        if num_users % len(self.bits_per_user):
            what = f"a multiple of the {len(self.bits_per_user)} users in a beam"
            raise ValueError(checks.expected("num_users", what, num_users))
        return num_users // len(self.bits_per_user)

    def own_stream(self, user: int, num_users: int) -> int:
        return user % self.num_streams(num_users)

    def stream_channels(self, channel: Tensor) -> Tensor:
        count = self.num_streams(channel.shape[STREAM_AXIS])
        groups = [channel[..., beam::count, :, :, :] for beam in range(count)]
        directions = [common_direction(own, np.array(self.aim)) for own in groups]
        return ops.stack(directions, axis=STREAM_AXIS)

    def mapper(self, grid: Grid, num_users: int) -> keras.Layer:
        count = self.num_streams(num_users)
        encoder = self.constellation.encoder(self.bits_per_user, 1)
        return NOMATransmitter(encoder, count * grid.num_subcarriers, num_beams=count)


@register
@dataclasses.dataclass(frozen=True)
class RateSplitting(SpatialMultiplexing):
    """One-layer rate splitting: a private stream for each user, and a common one for all.

    A receiver demaps its own stream and the common one jointly. The common stream's subcarriers
    are dealt in turn to its users, whose rows of bits end with their part.

    Args:
        common_share: The common stream's share of the power.
        common_bits: The bits in each of its symbols.
        common_users: Those whose bits it carries. By default all.
        aim: The users' weights in the direction of its beam. By default they are equal.
    """

    common_share: float = 0.7
    common_bits: int = 2
    common_users: Sequence[int] | None = None
    aim: Sequence[float] | None = None

    def __post_init__(self) -> None:
        checks.number("common_share", self.common_share, 0.001, 0.999)
        check_bits_per_symbol(self.common_bits)

    def common_subcarriers(self, num_users: int, num_subcarriers: int) -> list[np.ndarray]:
        """For each user, where the common stream carries its bits."""
        given = range(num_users) if self.common_users is None else self.common_users
        users = checks.sequence("common_users", given, "a list of users")
        users = tuple(checks.integer("common_users", user, 0, num_users - 1) for user in users)
        owners = np.resize(users, num_subcarriers)
        return [np.flatnonzero(owners == user) for user in range(num_users)]

    def beams(self, precoder: Precoder, channel: Tensor) -> Tensor:
        count = channel.shape[STREAM_AXIS]
        aim = check_shares(
            "aim", np.full(count, 1 / count) if self.aim is None else self.aim, count
        )
        common = ops.expand_dims(conjugate(common_direction(channel, np.array(aim))), STREAM_AXIS)
        private = precoder.beams(channel) * (1 - self.common_share) ** 0.5
        common = with_shares(common, np.array([self.common_share]))
        return ops.concatenate([private, common], axis=STREAM_AXIS)

    def mapper(self, grid: Grid, num_users: int) -> keras.Layer:
        return StreamMapper(grid.bits_per_symbol, num_users, grid.num_subcarriers, self)


@register
class StreamMapper(Layer):
    """All users' bits to their QAM symbols, and with `splitting` those of the common stream."""

    def __init__(
        self,
        bits_per_symbol: int,
        num_users: int,
        num_subcarriers: int,
        splitting: RateSplitting | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.bits_per_symbol, self.num_users = bits_per_symbol, num_users
        self.num_subcarriers, self.splitting = num_subcarriers, splitting
        self.private = QAMMapper(bits_per_symbol)
        self.size = bits_per_symbol * num_subcarriers
        self.layout = BitLayout((self.size,) * num_users, (bits_per_symbol,) * num_users)
        if splitting is not None:
            self.common = QAMMapper(splitting.common_bits)
            places = splitting.common_subcarriers(num_users, num_subcarriers)
            self.order = np.argsort(np.concatenate(places)).astype("int32")
            sizes = tuple(self.size + splitting.common_bits * len(own) for own in places)
            self.layout = BitLayout(sizes, (1,) * num_users)
        self.built = True

    def call(self, bits: Tensor) -> Tensor:
        if self.splitting is None:
            return self.private(bits)
        users = self.layout.by_user(bits)
        private = self.private(ops.concatenate([own[..., : self.size] for own in users], axis=-1))
        common = self.common(ops.concatenate([own[..., self.size :] for own in users], axis=-1))
        return ops.concatenate([private, ops.take(common, self.order, axis=-2)], axis=-2)
