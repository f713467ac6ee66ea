"""What the precoders that know the amplifiers share."""

from typing import Any, NamedTuple, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor, read
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.rapp import RAPPAmplifier
from keras_noma_papr.layers.precoders.base import Precoder
from keras_noma_papr.layers.precoders.peak_reduction import MAX_PASSES
from keras_noma_papr.ops.beams import example_mean, inner, stream_gain
from keras_noma_papr.ops.iq import conjugate, multiply, pairs, squared_magnitude
from keras_noma_papr.ops.units import from_db

# The relative step of amplitude over which the amplifier's slope is measured.
SLOPE_STEP = 0.02

# Keeps the direction of a sample defined at 0.
SMALL_POWER = 1e-6

# The amplitude, over saturation, at which the amplifier's phase is taken as 0.
USUAL_AMPLITUDE = 0.7

# The search aims just below the limit on the EVM.
EVM_SHARE = 0.985

MOST_LOSS_DB, LEAST_EVM = 40.0, 1e-3


class Amplified(NamedTuple):
    """The amplifiers' input `x` and output `y`, and the change in `y` per relative step of `x`."""

    x: Tensor
    y: Tensor
    radial: Tensor

    def backwards(self, gradient: Tensor) -> Tensor:
        """The gradient of a function at the input, from its gradient at the output."""
        along = inner(gradient, self.radial)
        across = inner(gradient, _turned(self.y))
        power = squared_magnitude(self.x) + SMALL_POWER
        return self.x * (along / power)[..., None] + _turned(self.x) * (across / power)[..., None]


def _turned(x: Tensor) -> Tensor:
    return conjugate(ops.flip(x, -1)) * -1


class AmplifierAware(Precoder):
    """Seeks a signal inside the band that leaks little behind the amplifiers, at a given gain.

    The result is at the level for the amplifier's input, so it needs no normalisation or back-off.
    A subclass writes `solve`, in units in which the amplifiers saturate at 1.

    Args:
        power_loss_db: The gain to the users, below that of zero forcing through linear amplifiers
            at their saturated power. More gives less leakage; `design.tune_precoder` finds the
            least that meets a limit.
        passes: Each has four transforms on each antenna.
        evm: The limit on the EVM at the users.
        amplifier: The model, without memory. By default a link's own, or `RAPPAmplifier()`.
        oversampling: At which it runs the model. A link sets its own.
        link_amplifier: Set by a link.
    """

    def __init__(
        self,
        power_loss_db: float,
        passes: int,
        evm: float = 0.08,
        amplifier: Amplifier | None = None,
        oversampling: int = 4,
        *,
        link_amplifier: Amplifier | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        loss_db = checks.number("power_loss_db", power_loss_db, 0, MOST_LOSS_DB)
        self.loss_db = self.add_state("power_loss_db", loss_db)
        self.passes = self.num_passes = checks.integer("passes", passes, 1, MAX_PASSES)
        self.evm = checks.number("evm", evm, LEAST_EVM, 0.5)
        self.oversampling = checks.integer("oversampling", oversampling, 3, checks.MAX_OVERSAMPLING)
        what = "an Amplifier without memory"
        self.amplifier = checks.instance("amplifier", amplifier, Amplifier | None, what)
        self.link_amplifier = link_amplifier
        self.model = amplifier or link_amplifier or RAPPAmplifier()
        if self.model.has_memory:
            raise ValueError(checks.expected("amplifier", what, self.model))
        self.model.built = True  # Keras does not see `amplify` called
        antennas = len(getattr(self.model, "amplifiers", [None]))
        probe = np.full((antennas, 1), USUAL_AMPLITUDE * self.model.input_saturation, complex)
        output = ops.convert_to_numpy(self.model.amplify(ops.convert_to_tensor(pairs(probe))))
        phase = np.angle(np.mean(output @ [1, 1j]))
        self.output_gain = pairs(np.exp(-1j * phase) / self.model.saturation)

    @property
    def power_loss_db(self) -> float:
        return read(self.loss_db)

    def for_link(self, oversampling: int, amplifier: Amplifier) -> Self:
        return self.copy(oversampling=oversampling, link_amplifier=amplifier)

    def precode(self, symbols: Tensor, channel: Tensor, beams: Tensor) -> Tensor:
        channel = channel / stream_gain(channel, beams)
        wanted = symbols * from_db(self.loss_db * -0.5)
        return self.solve(wanted, channel, beams) * self.model.input_saturation

    def solve(self, wanted: Tensor, channel: Tensor, beams: Tensor) -> Tensor:
        """The subcarriers from which the users hear `wanted`. The beams invert the channel."""
        raise NotImplementedError

    def amplified(self, x: Tensor) -> Amplified:
        y, higher = (self._output(x * factor) for factor in (1, 1 + SLOPE_STEP))
        return Amplified(x, y, (higher - y) / SLOPE_STEP)

    def _output(self, x: Tensor) -> Tensor:
        y = self.model.amplify(x * self.model.input_saturation)
        is_real = abs(self.output_gain[1]) < SMALL_POWER
        return y * self.output_gain[0] if is_real else multiply(y, self.output_gain)

    def split_error(self, heard: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The missing share of the gain, the rest of the error, and that over its budget."""
        power = example_mean(squared_magnitude(wanted)) + SMALL_POWER
        missing = 1 - example_mean(inner(heard, wanted)) / power
        rest = wanted * (1 - missing) - heard
        budget = (EVM_SHARE * self.evm) ** 2 * power
        return missing, rest, ops.sqrt(example_mean(squared_magnitude(rest)) / budget + SMALL_POWER)
