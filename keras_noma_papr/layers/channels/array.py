"""The channel from a uniform linear array to several users."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import Layer, SignalLayer
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.ops.beams import at_users, steering
from keras_noma_papr.ops.iq import (
    Shape,
    in_form_of,
    multiply,
    pairs,
    signal_length,
    signal_shape,
    spec_in_form_of,
    to_iq,
)

# By default the users are spread evenly over a sector of 120 degrees.
SECTOR = 2 * np.pi / 3


@register
class ArrayResponse(SignalLayer):
    """Draws a channel `[..., users, antennas, N]` for a signal `[..., users, N]`, by its shape.

    The antennas form a uniform linear array at half a wavelength. Each user's fading is steered to
    its angle, so `BlockFading(k_factor)` is a line of sight with scatter, and CDL's clusters lie
    around that angle.

    Args:
        num_antennas: At the transmitter.
        fading: Such as `RayleighTaps(4)` or a `SionnaChannel`. `None` is a pure line of sight.
        user_angles: From broadside, in radians. By default evenly across 120 degrees.

    >>> tuple(ArrayResponse(16, RayleighTaps(4))(np.ones((8, 4, 72), "complex64")).shape)
    (8, 4, 16, 72)
    """

    def __init__(
        self,
        num_antennas: int,
        fading: FadingChannel | None = None,
        user_angles: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_antennas = checks.integer("num_antennas", num_antennas)
        checks.instance("fading", fading, FadingChannel | None, "a FadingChannel")
        self.fading = fading and fading.from_antennas(num_antennas)
        if user_angles is not None:
            given = checks.sequence("user_angles", user_angles, "one angle in radians per user")
            user_angles = tuple(
                checks.number("user_angles", x, -np.pi / 2, np.pi / 2) for x in given
            )
        self.user_angles = user_angles
        self.built = True

    def angles(self, num_users: int) -> np.ndarray:
        if self.user_angles is None:
            return SECTOR * ((np.arange(num_users) + 0.5) / num_users - 0.5)
        if len(self.user_angles) != num_users:
            what = f"one angle for each of the {num_users} users"
            raise ValueError(checks.expected("user_angles", what, self.user_angles))
        return np.array(self.user_angles)

    def draw(self, leading: tuple[Tensor, ...], num_users: int, num_subcarriers: int) -> Tensor:
        shape = (*leading, num_users, self.num_antennas, num_subcarriers)
        turns = ops.convert_to_tensor(
            pairs(steering(self.angles(num_users), self.num_antennas))[..., None, :]
        )
        gains = turns if self.fading is None else multiply(self.fading.draw(shape), turns)
        return ops.broadcast_to(gains, (*shape, 2))

    def call(self, signal: Tensor) -> Tensor:
        x = to_iq(signal)
        shape: Any = self.output_signal_shape(signal_shape(x))
        return in_form_of(signal, self.draw(ops.shape(x)[:-3], shape[-3], shape[-1]))

    def output_signal_shape(self, shape: Shape) -> Shape:
        if len(shape) < 2:
            raise ValueError(checks.expected("signal", "of shape [..., users, N]", shape))
        return (*shape[:-2], signal_length(shape[:-1]), self.num_antennas, signal_length(shape))


@register
class ArrayChannel(Layer):
    """`layer(subcarriers, channel_response)`: from `[..., antennas, N]` to `[..., users, N]`.

    >>> heard = ArrayChannel()(np.ones((3, 1), "complex64"), np.ones((2, 3, 1), "complex64"))
    >>> [complex(row[0]) for row in heard]
    [(3+0j), (3+0j)]
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True

    def call(self, signal: Tensor, channel_response: Tensor) -> Tensor:
        x, channel = to_iq(signal), to_iq(channel_response, "channel_response")
        _heard_shape(signal_shape(x), signal_shape(channel))
        return in_form_of(signal, at_users(channel, x))

    def compute_output_spec(self, signal: Tensor, channel_response: Tensor) -> keras.KerasTensor:
        shape = _heard_shape(signal_shape(signal), signal_shape(channel_response))
        return spec_in_form_of(signal, shape)


def _heard_shape(signal: Shape, channel: Shape) -> Shape:
    if len(channel) != len(signal) + 1 or len(signal) < 2 or signal[-2:] != channel[-2:]:
        raise ValueError(
            "Expected subcarriers of shape [..., antennas, N], and a `channel_response` of shape "
            f"[..., users, antennas, N]. Received: shapes {signal} and {channel}"
        )
    return (*signal[:-2], channel[-3], signal[-1])
