"""Errors of the carrier frequency and of the symbol timing."""

from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.impairments.base import (
    FramedImpairment,
    Setting,
    check_setting,
)
from keras_noma_papr.ops.envelope import rotate
from keras_noma_papr.ops.fourier import centred, dft, inverse_dft
from keras_noma_papr.ops.framing import Framing


@register
class CarrierOffset(FramedImpairment):
    """A carrier frequency offset (CFO): `y[n] = x[n] exp(2j pi offset n / symbol_size)`.

    Args:
        offset: In subcarrier spacings: one number, or a range `(low, high)` to draw from.
        oversampling, cyclic_prefix, framing: As in `ACPRLoss`.

    >>> y = CarrierOffset(0.25, oversampling=1)(np.ones((1, 4), "complex64"))
    >>> np.angle(keras.ops.convert_to_numpy(y), deg=True).round(1).tolist()
    [[0.0, 22.5, 45.0, 67.5]]
    """

    is_synchronisation_error = True

    def __init__(
        self,
        offset: Setting,
        *,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)
        self.offset = check_setting("offset", offset)
        self.max_shift = float(np.max(np.abs(self.offset)))

    def impair(self, x: Tensor, framing: Framing) -> Tensor:
        angles = 2 * np.pi * np.arange(x.shape[-2]) / framing.symbol_size
        return rotate(x, ops.multiply(self.draw(self.offset, x), angles.astype("float32")))


@register
class TimingOffset(FramedImpairment):
    """Delays each row, taken as one period of a band-limited signal.

    Args:
        delay: In samples at the rate of the occupied bandwidth, whole or not, and negative for an
            advance: one number, or a range `(low, high)` to draw from.
        oversampling, cyclic_prefix, framing: As in `ACPRLoss`.

    >>> y = TimingOffset(1, oversampling=2)(np.eye(1, 8, dtype="complex64"))
    >>> int(np.argmax(np.abs(keras.ops.convert_to_numpy(y))))
    2
    """

    is_synchronisation_error = True

    def __init__(
        self,
        delay: Setting,
        *,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)
        self.delay = check_setting("delay", delay)

    def impair(self, x: Tensor, framing: Framing) -> Tensor:
        size = x.shape[-2]
        slopes = -2 * np.pi * np.array(centred(size)) / size / framing.band_share
        angles = ops.multiply(self.draw(self.delay, x), slopes.astype("float32"))
        return inverse_dft(rotate(dft(x), angles))
