"""Memoryless curves that change a signal's amplitude or its phase."""

from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import TINY, multiply, scaled, squared_magnitude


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
    return scaled(x, gain * excess * knee)


def clip(x: Tensor, level: float) -> Tensor:
    """Limits the amplitude to `level`."""
    return scaled(x, level * ops.rsqrt(ops.maximum(squared_magnitude(x), level**2)))


def magnitude(x: Tensor) -> Tensor:
    """`abs(x)`, without the I/Q axis, and with a finite gradient at 0."""
    return ops.sqrt(squared_magnitude(x) + TINY)


def rotate(x: Tensor, phase: Tensor) -> Tensor:
    """`x * exp(1j * phase)`."""
    return multiply(x, ops.stack([ops.cos(phase), ops.sin(phase)], axis=-1))


def with_gain_table(x: Tensor, gains: Tensor) -> Tensor:
    """`x` times I/Q `gains` `[entries, 2]`, interpolated at even amplitudes from 0 to 1."""
    steps = gains.shape[0] - 1
    position = magnitude(x) * steps
    step = ops.clip(ops.cast(position, "int32"), 0, steps - 1)
    start, end = (ops.take(gains, index, axis=0) for index in (step, step + 1))
    return multiply(x, start + (end - start) * (position - ops.cast(step, "float32"))[..., None])
