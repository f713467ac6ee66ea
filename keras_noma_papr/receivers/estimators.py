"""Channel estimators. Each is a recipe, which a link fits to its own pilots."""

import dataclasses
import math
from typing import Any, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.ops.iq import conjugate, multiply, pairs
from keras_noma_papr.standards.slot import NUM_SYMBOLS
from keras_noma_papr.transmitters.pilots import Pilots
from keras_noma_papr.waveforms.grid import Grid

# Slepian sequences beyond the span of the delays; those left out hold less than 1e-7 of the power.
EXTRA_SEQUENCES = 10

# Subcarriers times sequences: twenty times that of the widest 5G carrier.
MAX_BASIS_SIZE = 2**24

# In a slot, the delays may start this share of the prefix early, for an imperfect timing.
EARLY_SHARE = 1 / 16

# The least noise on the pilots that the LMMSE estimator assumes, which keeps it stable in float32.
MIN_PILOT_NOISE = 1e-7


class PilotInterpolator(Layer):
    """Base of the layers that an estimator makes.

    A call takes the gains seen on the pilots `[..., P, tones]`, and the noise power `[..., 1, 1]`
    on a pilot of their mean power. It gives the response on the data symbols `[..., D, N]`, and
    the power of its error.

    Attributes:
        pilot: What the front end makes of the pilots, which the link measures. For a separate
            pilot symbol, its subcarriers; in a slot, the pilots' gain over that of the data.
    """

    def __init__(self, grid: Grid, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grid = grid
        self.pilot = self.add_state("pilot", pairs(np.ones(grid.num_subcarriers, complex)))
        self.times = grid.slot.data_symbols if grid.slot else (0,)
        self.built = True


@dataclasses.dataclass(frozen=True)
class Estimator(Configurable):
    """Base of the recipes. A subclass is a frozen dataclass that writes `interpolator`."""

    def interpolator(self, grid: Grid, pilots: Pilots) -> PilotInterpolator:
        raise NotImplementedError

    def for_channel(self, max_doppler: float) -> Self:
        """The recipe with the link's Doppler spread, if its `max_doppler` is left open."""
        is_open = getattr(self, "max_doppler", 0) is None
        return type(self)(**self.arguments() | {"max_doppler": max_doppler}) if is_open else self


@register
@dataclasses.dataclass(frozen=True)
class LeastSquares(Estimator):
    """The LS estimate on each pilot, interpolated linearly in frequency and then in time.

    Args:
        max_doppler: As in `LMMSE`. It changes only the error power that the logits allow for.
    """

    max_doppler: float | None = None

    def __post_init__(self) -> None:
        checks.number("max_doppler", self.max_doppler or 0, 0)

    def interpolator(self, grid: Grid, pilots: Pilots) -> PilotInterpolator:
        return LinearInterpolator(grid, pilots, _time_covariance(grid, self.max_doppler))


@register
@dataclasses.dataclass(frozen=True)
class LMMSE(Estimator):
    """The Wiener filter across frequency and time, for a channel of power 1.

    It assumes that delays are spread evenly, and that the Doppler spectrum is Jakes's.

    Args:
        max_delay: In seconds. By default the length of the cyclic prefix.
        max_doppler: In hertz. By default that of the link's `fading` plus its carrier offsets.
            Raise it to follow phase noise.
    """

    max_delay: float | None = None
    max_doppler: float | None = None

    def __post_init__(self) -> None:
        for name, value in self.arguments().items():
            checks.number(name, 0 if value is None else value, 0)

    def interpolator(self, grid: Grid, pilots: Pilots) -> PilotInterpolator:
        framing = grid.framing
        last = framing.prefixes[-1] * framing.oversampling / framing.symbol_size
        first = -EARLY_SHARE * last if grid.slot else 0.0
        if self.max_delay is not None:
            last = self.max_delay * checks.positive("subcarrier_spacing", grid.subcarrier_spacing)
        if grid.num_transmit_antennas > 1:  # a beam undoes the delays, as a matched filter does
            first = -last
        return WienerInterpolator(
            grid, pilots, first, last, _time_covariance(grid, self.max_doppler)
        )


def _time_covariance(grid: Grid, max_doppler: float | None) -> np.ndarray:
    """Between the symbols of an example, for Jakes's spectrum."""
    from scipy.special import j0

    times = np.arange(NUM_SYMBOLS) * grid.slot.symbol_duration if grid.slot else np.zeros(1)
    return j0(2 * np.pi * (max_doppler or 0) * np.subtract.outer(times, times))


class LinearInterpolator(PilotInterpolator):
    def __init__(self, grid: Grid, pilots: Pilots, covariance: np.ndarray, **kwargs: Any) -> None:
        super().__init__(grid, **kwargs)
        self.steps = (
            _lines(pilots.tones, range(grid.num_subcarriers)),
            _lines(pilots.symbols, self.times),
        )
        (tones, tone_weights), (_, time_weights) = self.steps
        in_frequency = np.sum((tone_weights / pilots.amplitudes[tones]) ** 2, axis=0)
        self.noise_gains = np.outer(np.sum(time_weights**2, axis=0), in_frequency).astype("float32")
        neighbours, weights = self.steps[1]
        symbols = np.eye(len(covariance))
        used = symbols[np.array(pilots.symbols)[neighbours]] * weights[..., None]
        errors = used.sum(axis=0) - symbols[list(self.times)]
        self.ageing = np.sum(errors @ covariance * errors, axis=1, keepdims=True).astype("float32")

    def call(self, gains: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
        for axis, (neighbours, weights) in zip((-2, -3), self.steps, strict=True):
            weights = weights.reshape(2, -1, *[1] * (-axis - 1))
            left, right = (ops.take(gains, indices, axis=axis) for indices in neighbours)
            gains = ops.multiply(left, weights[0]) + ops.multiply(right, weights[1])
        return gains, ops.add(
            ops.multiply(noise_power, self.noise_gains), np.maximum(self.ageing, 0)
        )


def _lines(known: Any, wanted: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each wanted position, its two neighbours among the known ones, and their weights."""
    known, wanted = np.asarray(known), np.asarray(wanted)
    right = np.clip(np.searchsorted(known, wanted), min(1, len(known) - 1), len(known) - 1)
    left = np.maximum(right - 1, 0)
    share = (wanted - known[left]) / np.maximum(known[right] - known[left], 1) * (right > left)
    return np.array([left, right], "int32"), np.array([1 - share, share], "float32")


class WienerInterpolator(PilotInterpolator):
    """Finds the response's share in each of its independent modes, and shrinks each by its SNR.

    Args:
        first, last: The span of the delays, as shares of a symbol.
        covariance: That of the channel between the symbols.
    """

    def __init__(
        self,
        grid: Grid,
        pilots: Pilots,
        first: float,
        last: float,
        covariance: np.ndarray,
        **kwargs: Any,
    ) -> None:
        super().__init__(grid, **kwargs)
        count = grid.num_subcarriers
        # With the middle of the span taken out, the modes in frequency are real.
        self.centring = pairs(np.exp(1j * np.pi * np.arange(count) * (first + last)))
        # Weighted by its pilot's amplitude, each gain has the same noise.
        amplitudes = pilots.amplitudes[:, None].astype("float32")
        self.pilot_centring = self.centring[pilots.tones] * amplitudes
        in_frequency = _slepian_modes(count, (last - first) * count)
        self.read_tones, tone_levels, self.write_tones = _modes(
            in_frequency, in_frequency[pilots.tones] * amplitudes
        )

        powers, vectors = np.linalg.eigh(covariance)
        is_used = powers > MIN_PILOT_NOISE
        in_time = vectors[:, is_used] * np.sqrt(powers[is_used])
        self.read_times, time_levels, write_times = _modes(in_time, in_time[list(pilots.symbols)])
        self.write_times = np.ascontiguousarray(write_times[:, self.times])
        self.levels = np.outer(time_levels, tone_levels)

    def call(self, gains: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
        noise_power = noise_power + MIN_PILOT_NOISE
        total = ops.add(noise_power, self.levels**2)
        parts = ops.moveaxis(multiply(gains, self.pilot_centring), -1, 0)
        shares = _product(parts, self.read_times, self.read_tones) * ops.divide(self.levels, total)
        smooth = ops.moveaxis(_product(shares, self.write_times, self.write_tones), 0, -1)
        error_power = _product(noise_power / total, self.write_times**2, self.write_tones**2)
        return multiply(smooth, conjugate(ops.convert_to_tensor(self.centring))), error_power


def _product(x: Tensor, in_time: np.ndarray, in_frequency: np.ndarray) -> Tensor:
    """`in_time.T @ x @ in_frequency` on the last two axes."""
    rows = ops.matmul(ops.reshape(x, (-1, x.shape[-1])), in_frequency)
    rows = ops.reshape(rows, (-1, x.shape[-2], 1, in_frequency.shape[1]))
    # The time axis is too short for a matrix product to pay.
    mixed = sum(
        ops.multiply(row, own[:, None])
        for row, own in zip(ops.unstack(rows, axis=1), in_time, strict=True)
    )
    return ops.reshape(mixed, (*ops.shape(x)[:-2], in_time.shape[1], in_frequency.shape[1]))


def _modes(factor: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From a factor `[all, K]` of a covariance, the modes that its `seen` rows keep apart.

    Returns the matrix `[seen, K]` that reads them, their amplitudes there, and the matrix
    `[K, all]` that writes them everywhere.
    """
    count = factor.shape[1]
    rows = np.vstack([seen, np.zeros((max(0, count - len(seen)), count))])
    read, levels, mixing = np.linalg.svd(rows, full_matrices=False)
    write = mixing @ factor.T
    return read[: len(seen)].astype("float32"), levels.astype("float32"), write.astype("float32")


def _slepian_modes(count: int, span: float) -> np.ndarray:
    """A factor `[count, K]` of the covariance `sinc((k - l) span / count)`."""
    from scipy.signal.windows import dpss

    if span == 0:
        return np.ones((count, 1))
    size = min(count, math.ceil(span + max(0, math.log2(span))) + EXTRA_SEQUENCES)
    if span >= count or count * size > MAX_BASIS_SIZE:
        raise ValueError(
            f"Expected a shorter `cyclic_prefix` or `max_delay` for pilots on {count} subcarriers. "
            f"Received: {span:.0f} samples"
        )
    sequences, shares = dpss(count, span / 2, size, return_ratios=True)
    return sequences.T * np.sqrt(np.maximum(shares, 0) * count / span)
