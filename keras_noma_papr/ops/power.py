"""Power, its peaks, and how much of it leaks into the adjacent bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.replicas import sum_over_replicas
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.fourier import dft_bins
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import TINY, conjugate, multiply, nonzero, squared_magnitude
from keras_noma_papr.ops.units import to_db

# Rounding in float32 alone leaks about this much.
ACPR_FLOOR = 1e-15

# Sionna lays signals out as [batch, transmitters, antennas, OFDM symbols, samples].
SIONNA_ANTENNA_AXES = (1, 2)


def count_of_samples(x: Tensor) -> Tensor:
    """How many complex samples the whole batch holds."""
    return sum_over_replicas(ops.cast(ops.size(x), "float32") / 2)


def total_energy(x: Tensor) -> Tensor:
    # Summing in two stages keeps float32 accurate on millions of samples.
    return ops.sum(ops.sum(x * x, axis=(-2, -1)))


def mean_power(x: Tensor) -> Tensor:
    """The mean of `abs(x)**2` over the whole batch."""
    return sum_over_replicas(total_energy(x)) / count_of_samples(x)


def papr(x: Tensor) -> Tensor:
    """Each row's peak power over its mean power: `[..., T, 2]` to `[...]`, linear. Silence is 0."""
    power = squared_magnitude(x)
    mean = ops.mean(power, axis=-1)
    return ops.where(mean <= TINY, 0.0, ops.max(power, axis=-1) / nonzero(mean))


def check_room_for_acpr(framing: Framing) -> None:
    if framing.band_share > 1 / 3:
        raise ValueError(
            "Expected `oversampling` to give a sample rate of 3 times the occupied band or more, "
            f"to hold the adjacent bands. Received: {framing}"
        )


def band_powers(x: Tensor, framing: Framing) -> Tensor:
    """Each row's power in the lower, main and upper band: `[..., T, 2]` to `[..., 3]`."""
    check_room_for_acpr(framing)
    band = framing.band
    symbols = framing.symbols(x)
    three_bands = range(band.start - len(band), band.stop + len(band))
    bins = dft_bins(symbols, three_bands, 1 / framing.symbol_size)
    powers = ops.sum(ops.reshape(bins * bins, (*ops.shape(bins)[:-2], 3, 2 * len(band))), axis=-1)
    return ops.mean(powers, axis=-2) if framing.is_stream else powers


def check_antenna_axes(value: Any) -> tuple[int, ...] | None:
    if value is None:
        return None
    return tuple(checks.integer("antenna_axes", axis, 1) for axis in np.ravel(value).tolist())


def sum_by_antenna(values: Tensor, antenna_axes: Sequence[int] | None) -> Tensor:
    """Sums `[batch, ..., K]` over the batch, and keeps the antennas apart: `[antennas, K]`."""
    leading = range(len(values.shape) - 1)
    if antenna_axes is None:
        antenna_axes = [axis for axis in SIONNA_ANTENNA_AXES if axis in leading]
    if not set(antenna_axes) <= set(leading):
        what = f"among the {len(leading)} axes before the samples"
        raise ValueError(checks.expected("antenna_axes", what, antenna_axes))
    others = tuple(axis for axis in leading if axis not in antenna_axes)
    return ops.reshape(ops.sum(values, axis=others) if others else values, (-1, values.shape[-1]))


def leakage_db(own: Tensor, adjacent: Tensor) -> Tensor:
    """Adjacent power over own power at the worst antenna. Both are `[antennas]`.

    A muted antenna does not count. If all are, it is 0 dB, as for white noise: silence must not
    look like a clean signal.
    """
    ratios = ops.where(own <= TINY, 0.0, adjacent / nonzero(own))
    ratios = ops.where(ops.all(own <= TINY), 1.0, ratios)
    # The product keeps a NaN, which a maximum may drop.
    return to_db(ops.max(ratios) + 0 * ops.sum(ratios) + ACPR_FLOOR)


def acpr_db(powers: Tensor) -> Tensor:
    """The worse adjacent band over the main band, from each antenna's `band_powers`."""
    lower, main, upper = ops.unstack(ops.reshape(powers, (-1, 3)), axis=-1)
    return leakage_db(main, ops.maximum(lower, upper))


def bussgang_gain(inputs: Tensor, outputs: Tensor) -> Tensor:
    """`E[outputs * conj(inputs)] / E[abs(inputs)**2]` over the whole batch, as `[2]`."""
    per_example = ops.sum(multiply(outputs, conjugate(inputs)), axis=-2)
    correlation = ops.sum(ops.reshape(per_example, (-1, 2)), axis=0)
    return sum_over_replicas(correlation) / nonzero(sum_over_replicas(total_energy(inputs)))
