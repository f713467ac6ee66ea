"""Matrices on each subcarrier, in I/Q.

A channel is `[..., users, antennas, N, 2]`, and beams are `[..., streams, antennas, N, 2]`.
"""

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor, require
from keras_noma_papr.ops.iq import TINY, conjugate, multiply, nonzero, squared_magnitude

STREAM_AXIS, ANTENNA_AXIS = -4, -3

# A user's channel is lost in rounding if less than this share of it is unlike the others'.
LEAST_INDEPENDENCE = 1e-9

SINGULAR = (
    "Expected a `channel_response` whose users can be told apart on every subcarrier. It is "
    "singular: use RegularizedZeroForcing, or BeamNOMA for users in one direction."
)


def _sum_of_products(x: Tensor, y: Tensor, axis: int) -> Tensor:
    (a, b), (c, d) = ops.unstack(x, axis=-1), ops.unstack(y, axis=-1)
    return ops.stack([ops.sum(a * c - b * d, axis + 1), ops.sum(a * d + b * c, axis + 1)], axis=-1)


def at_users(channel: Tensor, sent: Tensor) -> Tensor:
    """What the antennas send `[..., antennas, N, 2]`, as the users hear it `[..., users, N, 2]`."""
    return _sum_of_products(channel, ops.expand_dims(sent, STREAM_AXIS), ANTENNA_AXIS)


def at_antennas(beams: Tensor, streams: Tensor) -> Tensor:
    """The streams `[..., streams, N, 2]` on their beams, summed: `[..., antennas, N, 2]`."""
    return _sum_of_products(beams, ops.expand_dims(streams, ANTENNA_AXIS), STREAM_AXIS)


def example_mean(values: Tensor) -> Tensor:
    """The mean of real `[..., rows, N]`, shaped to scale a signal `[..., rows, N, 2]`."""
    return ops.mean(values, axis=(-2, -1), keepdims=True)[..., None]


def inner(x: Tensor, y: Tensor) -> Tensor:
    """`Re(x conj(y))`, without the I/Q axis."""
    return sum(ops.unstack(x * y, axis=-1))


def antenna_power(beams: Tensor) -> Tensor:
    """The mean power of an antenna for streams of power 1, shaped to scale the beams."""
    return example_mean(ops.sum(squared_magnitude(beams), axis=STREAM_AXIS + 1))[..., None]


def stream_gain(channel: Tensor, beams: Tensor) -> Tensor:
    """The mean real gain from each stream to its own user, shaped to scale the channel."""
    gains = ops.sum(inner(channel, conjugate(beams)), axis=ANTENNA_AXIS + 1)
    return example_mean(gains)[..., None]


def with_shares(beams: Tensor, shares: np.ndarray) -> Tensor:
    """Gives each stream its share of the power, on each subcarrier."""
    powers = ops.mean(squared_magnitude(beams), axis=ANTENNA_AXIS + 1, keepdims=True)
    wanted = np.asarray(shares, "float32")[:, None, None]
    return beams * (ops.rsqrt(nonzero(powers)) * np.sqrt(wanted))[..., None]


def pseudo_inverse(channel: Tensor, regularization: float = 0.0) -> Tensor:
    """The beams `H^H (H H^H + regularization I)^-1`, by Gram-Schmidt steps that any runtime has."""
    num_users = channel.shape[STREAM_AXIS]
    num_antennas = channel.shape[ANTENNA_AXIS]
    if regularization:  # the same as one more antenna for each user, which only that user hears
        own = (regularization**0.5 * np.eye(num_users))[..., None, None] * [1, 0]
        own = ops.add(ops.zeros_like(channel[..., :1, :, :]), own.astype("float32"))
        channel = ops.concatenate([channel, own], axis=ANTENNA_AXIS)
    rest = channel
    beams = ops.zeros_like(channel)
    for user, row in enumerate(ops.unstack(channel, axis=STREAM_AXIS)):
        new = rest[..., user, :, :, :]  # the part that the earlier users do not span
        energy, whole = (ops.sum(squared_magnitude(x), -2, keepdims=True) for x in (new, row))
        energy = require(energy > LEAST_INDEPENDENCE * whole + TINY, energy, SINGULAR)
        beam = conjugate(new) / energy[..., None]
        unit = (np.eye(num_users)[user][:, None, None] * [1, 0]).astype("float32")
        rest = rest - _outer(at_users(rest, beam), new)
        beams = beams + _outer(ops.subtract(unit, at_users(beams, row)), beam)
    return beams[..., :num_antennas, :, :]


def common_direction(channel: Tensor, weights: np.ndarray) -> Tensor:
    """One channel `[..., antennas, N, 2]` for a group: their sum, each in phase with the first."""
    overlaps = at_users(conjugate(channel), channel[..., 0, :, :, :])
    overlaps = ops.where(
        squared_magnitude(overlaps)[..., None] > TINY, overlaps, np.array([1, 0], "float32")
    )
    factors = ops.multiply(
        ops.rsqrt(squared_magnitude(overlaps)), weights.astype("float32")[:, None]
    )
    return at_antennas(channel, overlaps * factors[..., None])


def steering(angles: np.ndarray, num_antennas: int) -> np.ndarray:
    """Complex `[angles, antennas]`: a row at half a wavelength, seen from these angles."""
    return np.exp(-1j * np.pi * np.outer(np.sin(angles), np.arange(num_antennas)))


def _outer(streams: Tensor, antennas: Tensor) -> Tensor:
    return multiply(ops.expand_dims(streams, ANTENNA_AXIS), ops.expand_dims(antennas, STREAM_AXIS))
