"""The linear precoders."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.precoders.base import Precoder
from keras_noma_papr.ops.beams import STREAM_AXIS, pseudo_inverse, with_shares
from keras_noma_papr.ops.iq import conjugate
from keras_noma_papr.ops.messages import check_shares


@register
class ZeroForcing(Precoder):
    """`H^H (H H^H)^-1`: there is no interference between users.

    Args:
        power_shares: By default each example has one scale, so all users and subcarriers get the
            same gain. With shares that sum to 1, each stream gets its share of the power on every
            subcarrier instead. Sionna's precoders have equal shares.

    >>> channel = np.array([[[1], [1]], [[1], [-1]]], "complex64")  # two users, two antennas
    >>> sent = ZeroForcing()(np.array([[1], [0]], "complex64"), channel)
    >>> abs(keras.ops.convert_to_numpy(sent)).astype(float).round(3).tolist()
    [[0.707], [0.707]]
    """

    is_linear = True

    def __init__(self, power_shares: Sequence[float] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        is_open = power_shares is None
        self.power_shares = None if is_open else check_shares("power_shares", power_shares)

    def beams(self, channel: Tensor) -> Tensor:
        if self.power_shares is None:
            return super().beams(channel)
        shares = check_shares("power_shares", self.power_shares, channel.shape[STREAM_AXIS])
        return with_shares(self.directions(channel), np.array(shares))


@register
class RegularizedZeroForcing(ZeroForcing):
    """`H^H (H H^H + alpha I)^-1`, which also takes a singular channel, and more users.

    Args:
        alpha: For the MMSE precoder, the number of streams times the noise power, over
            the power that all antennas send together.
        power_shares: As in `ZeroForcing`.
    """

    separates = False

    def __init__(
        self, alpha: float = 0.1, power_shares: Sequence[float] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(power_shares, **kwargs)
        self.alpha = checks.positive("alpha", alpha)

    def directions(self, channel: Tensor) -> Tensor:
        return pseudo_inverse(channel, self.alpha)


@register
class MaximumRatio(ZeroForcing):
    """`H^H`: maximum ratio transmission (MRT), which ignores the interference between users.

    Args:
        power_shares: As in `ZeroForcing`.
    """

    separates = False

    def directions(self, channel: Tensor) -> Tensor:
        return conjugate(channel)
