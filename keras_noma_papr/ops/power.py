"""Power, its peaks, and how much of it leaks into the adjacent bands."""

from keras import ops

from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.fourier import dft
from keras_noma_papr.ops.iq import conjugate, multiply, nonzero, squared_magnitude
from keras_noma_papr.ops.ofdm import count_subcarriers, remove_prefix
from keras_noma_papr.ops.replicas import sum_over_replicas
from keras_noma_papr.ops.units import to_db

__all__ = ["acpr_db", "band_powers", "bussgang_gain", "mean_power", "papr"]

# Rounding in float32 alone leaks about this much.
ACPR_FLOOR = 1e-15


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
    """Each example's peak power over its mean power: `[..., T, 2]` to `[...]`, linear."""
    power = squared_magnitude(x)
    return ops.max(power, axis=-1) / nonzero(ops.mean(power, axis=-1))


def band_powers(x: Tensor, oversampling: int, cyclic_prefix: int = 0) -> Tensor:
    """Each symbol's power in the lower, main and upper band of `N` bins: `[..., 3]`."""
    count = count_subcarriers(x.shape[:-1], oversampling, cyclic_prefix)
    symbol = remove_prefix(x, oversampling, cyclic_prefix)
    bins = dft(symbol, 3 * count, scale=1 / symbol.shape[-2])
    return ops.sum(ops.reshape(bins * bins, (*ops.shape(x)[:-2], 3, 2 * count)), axis=-1)


def acpr_db(powers: Tensor) -> Tensor:
    """The worse adjacent band over the main band, from `band_powers` of any number of symbols."""
    totals = sum_over_replicas(ops.sum(ops.reshape(powers, (-1, 3)), axis=0))
    lower, main, upper = ops.unstack(totals)
    return to_db(ops.maximum(lower, upper) / nonzero(main) + ACPR_FLOOR)


def bussgang_gain(inputs: Tensor, outputs: Tensor) -> Tensor:
    """`E[outputs * conj(inputs)] / E[abs(inputs)**2]` over the whole batch, as `[2]`."""
    per_example = ops.sum(multiply(outputs, conjugate(inputs)), axis=-2)
    correlation = ops.sum(ops.reshape(per_example, (-1, 2)), axis=0)
    return sum_over_replicas(correlation) / nonzero(sum_over_replicas(total_energy(inputs)))
