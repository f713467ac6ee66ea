from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.compilation import iterate
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.precoders.amplifier_aware import AmplifierAware
from keras_noma_papr.ops.beams import at_antennas, at_users, example_mean
from keras_noma_papr.ops.iq import TINY, squared_magnitude
from keras_noma_papr.ops.ofdm import demodulate, modulate

# The weights give each coefficient at so many evenly spaced passes, with straight lines between.
NUM_KNOTS = 9

# Where training starts, in the order in which a pass names them; and the last pass, which is calm.
START = (1.0, 0.87, 0.75, 0.95, 0.6, 0.6, 1.1)
END = (-0.2, 0.3, 0.9, 0.95, 0.6, 0.6, 1.1)

# The unit of the force on the amplitude, which brings its weights near 1.
FORCE_UNIT = 0.1

# The step follows the leakage over the gradient's power, to this power.
POLYAK_EXPONENT = 0.6


@register
class LearnedPrecoder(AmplifierAware):
    """A few unrolled passes of descent on the leakage, with learned steps.

    Each pass runs the amplifier model, and steps against the gradient of the power outside the
    band, with momentum. A learned force evens out the amplitude. Most of the step is kept to the
    null space of the channel, and the users' error is cut back to the limit `evm`.
    The 63 weights depend on neither the antennas, the users, the subcarriers nor the passes.

    It works untrained, and `design.train_precoder` improves it. The arguments are those of
    `AmplifierAware`.
    """

    def __init__(
        self,
        power_loss_db: float = 6.0,
        passes: int = 64,
        evm: float = 0.08,
        amplifier: Amplifier | None = None,
        oversampling: int = 4,
        *,
        link_amplifier: Amplifier | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs["link_amplifier"] = link_amplifier
        super().__init__(power_loss_db, passes, evm, amplifier, oversampling, **kwargs)
        self.knots = self.add_trainable("knots", [*[START] * (NUM_KNOTS - 1), END])

    def solve(self, wanted: Tensor, channel: Tensor, beams: Tensor) -> Tensor:
        places = np.linspace(0, NUM_KNOTS - 1, self.passes)[:, None]
        lines = np.maximum(0, 1 - abs(places - np.arange(NUM_KNOTS))).astype("float32")
        schedule = ops.matmul(lines, self.knots)

        def one_pass(index: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            sent, velocity = state
            coefficients = ops.unstack(ops.take(schedule, index, axis=0))
            log_step, momentum, null_share, budget_share, near, far, restoring = coefficients
            heard, descent = self._descent(sent, near, far)
            velocity = momentum * velocity + ops.exp(log_step) * descent
            missing, error, size = self.split_error(at_users(channel, heard), wanted)
            correction = wanted * missing + error * (restoring * ops.relu(1 - budget_share / size))
            velocity = velocity - null_share * at_antennas(beams, at_users(channel, velocity))
            return sent + velocity + at_antennas(beams, correction), velocity

        start = at_antennas(beams, wanted)
        return iterate(one_pass, self.passes, (start, ops.zeros_like(start)))[0]

    def _descent(self, sent: Tensor, near: Tensor, far: Tensor) -> tuple[Tensor, Tensor]:
        """The subcarriers behind the amplifiers, and the direction of less leakage."""
        amplified = self.amplified(modulate(sent, self.oversampling))
        inside = demodulate(amplified.y, self.oversampling)
        outside = amplified.y - modulate(inside, self.oversampling)
        leakage = ops.mean(squared_magnitude(outside), axis=-1, keepdims=True) + TINY
        # Two curves that push small amplitudes up and large ones down, each 0 near saturation.
        power = squared_magnitude(amplified.x)
        force = near * (1 / (1 + 4 * power) - 0.3) + far * (1 / (1 + power * power) - 0.7)
        push = amplified.x * (FORCE_UNIT * ops.sqrt(leakage) * force)[..., None]
        descent = demodulate(push - amplified.backwards(outside), self.oversampling)
        slope = ops.mean(squared_magnitude(descent), axis=-1, keepdims=True) + TINY
        ratio = _own_and_all(leakage) / _own_and_all(slope)
        return inside, descent * ratio**POLYAK_EXPONENT


def _own_and_all(values: Tensor) -> Tensor:
    """An antenna's own figure plus the mean of all, which is steadier than its own."""
    return values[..., None] + example_mean(values)
