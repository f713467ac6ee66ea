"""Imperfections between the digital samples and the radio signal."""

from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.impairments.base import (
    Impairment,
    Setting,
    check_setting,
)
from keras_noma_papr.ops.units import from_db


@register
class IQImbalance(Impairment):
    """A gain and phase mismatch of a modulator's Q branch: `I + 1j g exp(1j phase) Q`.

    The mean power of a circular signal is kept. The image lies at
    `abs(1 - g exp(1j phase))**2 / abs(1 + g exp(1j phase))**2` of the signal's power.

    Args:
        gain_db: `20 log10(g)`: one number, or a range `(low, high)` to draw from.
        phase: In radians, likewise.

    >>> y = IQImbalance(gain_db=20)(np.ones((1, 1, 2), "float32"))
    >>> round(float(y[0, 0, 1] / y[0, 0, 0]), 3)
    10.0
    """

    def __init__(self, gain_db: Setting = 0.0, phase: Setting = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gain_db = check_setting("gain_db", gain_db)
        self.phase = check_setting("phase", phase)

    def impair(self, x: Tensor, framing: Any) -> Tensor:
        gain = from_db(self.draw(self.gain_db, x) / 2)
        phase = self.draw(self.phase, x)
        i, q = ops.unstack(x, axis=-1)
        y = ops.stack([i - gain * ops.sin(phase) * q, gain * ops.cos(phase) * q], axis=-1)
        return y * ops.expand_dims(ops.rsqrt((1 + gain * gain) / 2), -1)


@register
class DACQuantizer(Impairment):
    """Clips I and Q at full scale, and rounds each to one of `2**bits` evenly spaced levels.

    Gradients pass the rounding as if it were not there.

    Args:
        bits: For each of I and Q, from 1 to 20.
        full_scale_db: The clipping level of each, over an amplitude of 1. The default is four
            standard deviations of a Gaussian signal of power 1.

    >>> keras.ops.convert_to_numpy(DACQuantizer(2, 0)(np.array([[0.1, -3.0]]))).tolist()
    [[0.25, -0.75]]
    """

    def __init__(self, bits: int, full_scale_db: float = 9.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bits = checks.integer("bits", bits, 1, 20)
        self.full_scale_db = checks.number("full_scale_db", full_scale_db)

    def impair(self, x: Tensor, framing: Any) -> Tensor:
        full_scale = from_db(self.full_scale_db / 2)
        step = 2 * full_scale / 2**self.bits
        highest = full_scale - step / 2
        rounded = ops.clip((ops.floor(x / step) + 0.5) * step, -highest, highest)
        clipped = ops.clip(x, -full_scale, full_scale)
        return clipped + ops.stop_gradient(rounded - clipped)
