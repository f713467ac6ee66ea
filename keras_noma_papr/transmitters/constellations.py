"""Recipes for a NOMA link's codebook. The link that uses one holds the weights."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.layers.noma.axis_encoder import AxisEncoder
from keras_noma_papr.layers.noma.encoder import SuperpositionEncoder
from keras_noma_papr.layers.noma.joint_encoder import JointEncoder
from keras_noma_papr.ops.codebooks import (
    Axis,
    joint_codebook,
    orthogonal_axes,
    superposition_axes,
)
from keras_noma_papr.ops.messages import MAX_BITS_PER_TABLE, check_bits_per_user


@dataclasses.dataclass(frozen=True)
class Constellation(Configurable):
    """Base of the recipes. For a fixed codebook of your own, override `codebook`."""

    def codebook(self, bits_per_user: Sequence[int], num_symbols: int) -> np.ndarray:
        """Codewords `[M0, M1, ..., S]`, complex or I/Q, at any power."""
        raise NotImplementedError

    def encoder(self, bits_per_user: Sequence[int], num_symbols: int) -> JointEncoder:
        encoder = SuperpositionEncoder(bits_per_user, num_symbols)
        encoder.codebook = self.codebook(encoder.bits_per_user, num_symbols)
        encoder.trainable = False
        return encoder


@register
@dataclasses.dataclass(frozen=True)
class LearnedConstellation(Constellation):
    """A `SuperpositionEncoder` that trains with the link. `hidden_units` is its argument."""

    hidden_units: int | None = None

    def encoder(self, bits_per_user: Sequence[int], num_symbols: int) -> JointEncoder:
        return SuperpositionEncoder(bits_per_user, num_symbols, self.hidden_units)


class Separable(Constellation):
    """Base of the constellations whose real axes carry separate bits, and so may be long."""

    def axes(self, bits_per_user: Sequence[int], num_symbols: int) -> list[Axis]:
        raise NotImplementedError

    def codebook(self, bits_per_user: Sequence[int], num_symbols: int) -> np.ndarray:
        return joint_codebook(self.axes(bits_per_user, num_symbols))

    def encoder(self, bits_per_user: Sequence[int], num_symbols: int) -> JointEncoder:
        if sum(check_bits_per_user(bits_per_user)) > MAX_BITS_PER_TABLE:
            return AxisEncoder(self, bits_per_user, num_symbols)
        return super().encoder(bits_per_user, num_symbols)  # its codebook can be assigned


@register
@dataclasses.dataclass(frozen=True)
class PowerDomain(Separable):
    """Classical superposition: the sum of the users' QAM signals (Ninkovic et al., Eq. 3).

    Args:
        power_shares: Each user's share of the power, best channel first. By default the sum is
            evenly spaced, as (0.2, 0.8) makes 16-QAM of two QPSK users.
        gray: Mirrors the stronger users' points so that the sum is Gray-labelled, as LTE's
            multi-user superposition does.

    >>> PowerDomain((0.2, 0.8)).codebook((2, 2), 1)[:, 0, 0, 0].round(3)
    array([0.316, 0.316, 0.949, 0.949], dtype=float32)
    """

    power_shares: Sequence[float] | None = None
    gray: bool = True

    def axes(self, bits_per_user: Sequence[int], num_symbols: int) -> list[Axis]:
        return superposition_axes(bits_per_user, num_symbols, self.power_shares, self.gray)


@register
@dataclasses.dataclass(frozen=True)
class OrthogonalAccess(Separable):
    """The same bits in the same symbols, with each user alone on its own I and Q axes.

    Two users of 2 bits a symbol get one 4-PAM axis each, which is as good as 16-QAM in turns.

    Args:
        power_shares: Each user's share of the power. By default every axis has the same.
    """

    power_shares: Sequence[float] | None = None

    def axes(self, bits_per_user: Sequence[int], num_symbols: int) -> list[Axis]:
        return orthogonal_axes(bits_per_user, num_symbols, self.power_shares)
