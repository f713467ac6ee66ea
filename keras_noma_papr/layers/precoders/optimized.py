import math
from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import iterate
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.precoders.amplifier_aware import AmplifierAware
from keras_noma_papr.ops.beams import antenna_power, at_antennas, at_users, example_mean
from keras_noma_papr.ops.iq import TINY, conjugate, squared_magnitude
from keras_noma_papr.ops.ofdm import demodulate, modulate

# The RMS step on the subcarriers falls along a cosine, from the first of these to the second.
FIRST_STEP, LAST_STEP, MOMENTUM = 0.01, 5e-5, 0.975

# The search starts at this much more gain, which leads it to a nearly constant envelope.
FIRST_EXTRA_GAIN = 0.15

# How the multiplier on the users' error starts and adapts, and the same for that on their gain.
FIRST_ERROR_WEIGHT, ERROR_RATE = 0.1, 0.04
GAIN_WEIGHT, GAIN_RATE = 0.05, 0.001
FEWEST_PASSES = 1000  # for those to settle


@register
class OptimizedPrecoder(AmplifierAware):
    """Optimises each symbol through the amplifiers, as a bound for faster precoders.

    It minimises the power outside the band by gradient descent, with Lagrange multipliers for the
    users' gain and for their EVM. It finds a local optimum. The arguments are those of
    `AmplifierAware`.
    """

    def __init__(
        self,
        power_loss_db: float = 4.6,
        passes: int = 4000,
        evm: float = 0.08,
        amplifier: Amplifier | None = None,
        oversampling: int = 4,
        *,
        link_amplifier: Amplifier | None = None,
        **kwargs: Any,
    ) -> None:
        checks.integer("passes", passes, FEWEST_PASSES)
        kwargs["link_amplifier"] = link_amplifier
        super().__init__(power_loss_db, passes, evm, amplifier, oversampling, **kwargs)

    def solve(self, wanted: Tensor, channel: Tensor, beams: Tensor) -> Tensor:
        ratio = channel.shape[-4] / channel.shape[-3]
        back = conjugate(channel) * (ratio / antenna_power(channel))

        def one_pass(index: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            sent, velocity, error_weight, pull = state
            progress = ops.cast(index, "float32") / self.passes
            aim = wanted * (1 + FIRST_EXTRA_GAIN * ops.relu(1 - 2 * progress))
            amplified = self.amplified(modulate(sent, self.oversampling))
            inside = demodulate(amplified.y, self.oversampling)
            missing, error, size = self.split_error(at_users(channel, inside), aim)
            error_weight = error_weight * ops.clip(size, 1 / 2, 2) ** ERROR_RATE
            pull = pull + GAIN_RATE * missing
            at_fault = at_antennas(
                back, error * error_weight + aim * (pull + GAIN_WEIGHT * missing)
            )
            gradient = amplified.y - modulate(inside + at_fault, self.oversampling)
            gradient = demodulate(amplified.backwards(gradient), self.oversampling)
            step = LAST_STEP + FIRST_STEP * (1 + ops.cos(math.pi * progress)) / 2
            scale = step * ops.rsqrt(example_mean(squared_magnitude(gradient)) + TINY)
            velocity = MOMENTUM * velocity - scale * gradient
            return sent + velocity, velocity, error_weight, pull

        start = at_antennas(beams, wanted)
        zero = ops.zeros_like(example_mean(squared_magnitude(start)))
        state = start, ops.zeros_like(start), zero + FIRST_ERROR_WEIGHT, zero
        return iterate(one_pass, self.passes, state)[0]
