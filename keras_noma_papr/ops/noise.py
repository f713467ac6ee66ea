"""Gaussian draws that are fresh on every call and on every replica, and right far into the tail."""

import math
from collections.abc import Sequence

from keras import ops

from keras_noma_papr.backend.export import is_portable_export
from keras_noma_papr.backend.random import SeedGenerator, random_integers, runtime_normal
from keras_noma_papr.backend.tensors import Tensor

# Odeh and Evans, algorithm AS 70: the normal quantile for tail probabilities down to 1e-20.
NUMERATOR = (0.453642210148e-4, 0.0204231210245, 0.342242088547, 1.0, 0.322232431088)
DENOMINATOR = (0.38560700634e-2, 0.103537752850, 0.531103462366, 0.588581570495, 0.0993484626060)

# The fraction's own resolution in float32. It puts the end of the tail at 8.4 standard deviations.
SMALLEST_POSITION = 2.0**-24


def complex_normal(shape: tuple[Tensor, ...], generator: SeedGenerator) -> Tensor:
    """Circular Gaussian samples of power 1, as `[*shape, 2]`."""
    if is_portable_export():
        return runtime_normal((*shape, 2)) * 0.5**0.5
    integers = random_integers((*shape, 2), generator)
    fraction = ops.cast(random_integers((1,), generator), "float32")[0] * 2.0**-32 + 0.5
    return ops.reshape(to_normal(integers, fraction) * 0.5**0.5, (*shape, 2))


def uniform(shape: tuple[Tensor, ...], low: float, high: float, generator: SeedGenerator) -> Tensor:
    """The angle of a Gaussian draw is uniform, and unlike a uniform draw it can be exported."""
    i, q = ops.unstack(complex_normal(shape, generator), axis=-1)
    return (low + high) / 2 + (high - low) / (2 * math.pi) * ops.arctan2(q, i)


def to_normal(integers: Tensor, fraction: Tensor) -> Tensor:
    """Uniform int32 values to standard normal ones, by inverting the distribution.

    Integers near 0 map to the tails, because float32 is finest there. Alone they would resolve
    probabilities of 2e-10; one uniform `fraction` for the whole draw fills the steps between them.
    """
    position = ops.cast(integers, "float32") + fraction
    tail_probability = ops.maximum(ops.abs(position), SMALLEST_POSITION) * 2.0**-32
    t = ops.sqrt(-2 * ops.log(tail_probability))
    return ops.sign(position) * (t - _polynomial(NUMERATOR, t) / _polynomial(DENOMINATOR, t))


def _polynomial(coefficients: Sequence[float], x: Tensor) -> Tensor:
    value = coefficients[0]
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value
