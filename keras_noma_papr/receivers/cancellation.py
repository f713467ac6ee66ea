"""A decision-aided receiver for the classical waveforms."""

import dataclasses
from collections.abc import Callable
from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.random_choice import RandomAmplifier
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.ops.iq import divide, multiply, nonzero, pairs, squared_magnitude
from keras_noma_papr.ops.power import mean_power
from keras_noma_papr.ops.qam import MIN_NOISE_POWER, axis_levels, soft_levels
from keras_noma_papr.waveforms.base import Waveform
from keras_noma_papr.waveforms.grid import Grid

# From equalised subcarriers and their noise power to symbols and their error power.
Decode = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

# The bounds on a symbol's variance before the linear step, which keep the division stable.
LEAST_VARIANCE, MOST_VARIANCE = 1e-4, 1.0

# The symbol error rate at which QPSK decisions are worth 1/e, for many carriers and for one. On
# one carrier a symbol's distortion depends mostly on itself, so a wrong decision confirms itself.
WORTH_UP_TO = {False: 0.1, True: 0.01}

# The share of the distortion's power that the logits allow for even after sure decisions, likewise.
LEAST_RESIDUE = {False: 0.02, True: 1.0}


@register
@dataclasses.dataclass(frozen=True)
class DecisionAided(Configurable):
    """Cancels the distortion of clipping and of the amplifier, and the interference of multipath.

    Each pass sends its decisions through a copy of the transmitter and of the amplifier, and
    subtracts as much of that distortion as the decisions are worth. It then equalises again, with
    soft decisions as the prior (expectation propagation). The receiver must know the amplifier,
    so results name `amplifier_model`. It does not use the code.

    Args:
        passes: Each costs about as much as the transmitter.

    >>> link = OFDMLink(ClipAndFilter(), canceller=DecisionAided(passes=2))
    >>> link.needs
    ('amplifier_model', 'noise_power')
    """

    passes: int = 2

    needs = ("amplifier_model", "noise_power")

    def __post_init__(self) -> None:
        checks.integer("passes", self.passes, 1, 16)


class Canceller(Layer):
    """Runs the passes of a `DecisionAided`.

    Attributes:
        drive: The factor from the waveform's subcarriers to the amplifier's input.
        residue: The share of the distortion that even right decisions leave, as of an impairment.
    """

    def __init__(
        self,
        recipe: DecisionAided,
        waveform: Waveform,
        grid: Grid,
        amplifier: Amplifier,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.recipe, self.waveform, self.grid, self.amplifier = recipe, waveform, grid, amplifier
        self.distorted = waveform.encoder(grid)
        if getattr(self.distorted, "weights", None) or "side_information" in waveform.needs:
            what = "a classical one without side information, for a `canceller`"
            raise ValueError(checks.expected("waveform", what, waveform))
        if isinstance(amplifier, RandomAmplifier):
            raise ValueError(
                checks.expected("amplifier", "a fixed one, for a `canceller`", amplifier)
            )
        if grid.bits_per_symbol % 2:
            what = "even, for a `canceller`; pi/2-BPSK is QPSK with OffsetSpread(extension=1/2)"
            raise ValueError(checks.expected("bits_per_symbol", what, grid.bits_per_symbol))
        self.undistorted = waveform.undistorted().encoder(grid)
        self.framing = dataclasses.replace(grid.framing, cyclic_prefix=0)
        self.drive = self.add_state("drive", 1.0)
        self.residue = self.add_state("residue", 1.0)
        self.built = True

    def adapt(self, drive: Tensor, symbols: Tensor, arrived: Tensor, response: Tensor) -> None:
        """Stores the constants, from some `symbols` and the subcarriers that `arrived` for them."""
        self.drive.assign(drive)
        distortion = divide(arrived, response) - self.undistorted(self._rotated(symbols))
        left = mean_power(distortion - self._distortion(symbols, response))
        least = LEAST_RESIDUE[self.waveform.is_single_carrier]
        self.residue.assign(ops.clip(left / nonzero(mean_power(distortion)), least, 1.0))

    def cancel(
        self,
        subcarriers: Tensor,
        noise_power: Tensor,
        distortion_power: Tensor,
        response: Tensor,
        decode: Decode,
    ) -> tuple[Tensor, Tensor]:
        """The symbols and their error power. `response` is the gain that has been divided out."""
        levels = axis_levels(self.grid.bits_per_symbol)
        # Finer constellations bear more errors, since each is a smaller part of the signal.
        most_errors = WORTH_UP_TO[self.waveform.is_single_carrier] * (len(levels) - 1)
        most_miss = most_errors * float(levels[1] - levels[0]) ** 2
        symbols, error_power = decode(subcarriers, noise_power + distortion_power)
        for _ in range(self.recipe.passes):
            error_power = ops.broadcast_to(error_power, ops.shape(symbols)[:-1]) + MIN_NOISE_POWER
            soft, hard, variance = soft_levels(symbols, error_power, levels)
            variance = ops.mean(variance, axis=-1, keepdims=True)
            miss = ops.mean(squared_magnitude(hard - soft), axis=-1, keepdims=True) + variance
            worth = ops.exp(-ops.square(miss / most_miss))
            cleaned = subcarriers - self._distortion(hard, response) * worth[..., None]
            residue = distortion_power * (1 - worth * worth * (1 - self.residue))
            prior, prior_variance = _extrinsic(soft, variance, symbols, error_power)
            unexplained = cleaned - self.undistorted(self._rotated(prior))
            change, error_power = decode(unexplained, (noise_power + residue) / prior_variance)
            symbols, error_power = prior + change, error_power * prior_variance
        return symbols, error_power

    def _rotated(self, symbols: Tensor) -> Tensor:
        rotation = self.waveform.rotation(self.grid)
        return symbols if rotation is None else multiply(symbols, pairs(rotation))

    def _distortion(self, symbols: Tensor, response: Tensor) -> Tensor:
        symbols = self._rotated(symbols)
        samples = self.framing.modulate(self.distorted(symbols)) * self.drive
        arrived = self.framing.demodulate(self.amplifier.at_rate(samples, self.grid.sample_rate))
        return divide(arrived, response) - self.undistorted(symbols)


def _extrinsic(
    soft: Tensor, variance: Tensor, estimate: Tensor, error_power: Tensor
) -> tuple[Tensor, Tensor]:
    """What the constellation adds to an estimate: the posterior, with the estimate divided out."""
    error_power = ops.mean(error_power, axis=-1, keepdims=True)
    precision = 1 / ops.maximum(variance, LEAST_VARIANCE) - 1 / error_power
    prior_variance = 1 / ops.clip(precision, 1 / MOST_VARIANCE, 1 / LEAST_VARIANCE)
    return soft + (soft - estimate) * (prior_variance / error_power)[..., None], prior_variance
