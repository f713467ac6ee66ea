"""Memoryless curves that change a signal's amplitude and keep its phase."""

from keras import ops

from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.iq import TINY, squared_magnitude

__all__ = ["clip", "rapp"]


def rapp(x: Tensor, p: float | Tensor, saturation: float = 1.0, gain: float = 1.0) -> Tensor:
    """`gain * x * (1 + (gain * abs(x) / saturation)**(2 p))**(-1 / (2 p))`."""
    drive = squared_magnitude(x) * (gain / saturation) ** 2
    # Above saturation, dividing through by the drive leaves a base below 1, which cannot overflow.
    saturated = drive > 1
    excess = ops.rsqrt(ops.where(saturated, drive, 1.0))
    base = ops.where(saturated, excess * excess, drive)
    if isinstance(p, float | int) and p == 2:  # the usual value; roots are five times as fast
        knee = ops.rsqrt(ops.sqrt(1 + base * base))
    else:
        knee = ops.exp(ops.log(1 + ops.exp(p * ops.log(base + TINY**2))) * (-0.5 / p))
    return x * (gain * excess * knee)[..., None]


def clip(x: Tensor, level: float) -> Tensor:
    """Limits the amplitude to `level`."""
    return x * (level * ops.rsqrt(ops.maximum(squared_magnitude(x), level**2)))[..., None]
