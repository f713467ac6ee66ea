"""Classical precoders that lower the peaks with signals in the null space of the channel."""

from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import iterate
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.precoders.base import Precoder
from keras_noma_papr.ops.beams import at_antennas, at_users, example_mean, stream_gain
from keras_noma_papr.ops.envelope import clip, magnitude
from keras_noma_papr.ops.iq import conjugate, squared_magnitude
from keras_noma_papr.ops.ofdm import demodulate, modulate
from keras_noma_papr.ops.units import from_db

MAX_PASSES = 100_000

# The level moves little between iterations, so a few of Newton's steps find it again.
NEWTON_STEPS = 2

# A level starts at most at this share of the peak, so that some sample lies above it.
BELOW_PEAK = 0.999


@register
class NullSpaceClipping(Precoder):
    """Zero forcing, clipped and filtered on each antenna, with the users' error put back each time.

    Args:
        clipping_ratio_db: The clipping level over the mean power of zero forcing.
        passes: How often to clip, filter and restore.
        restore: Without it, the users receive the clipping noise.
        oversampling: At which it clips. A link sets its own.
    """

    def __init__(
        self,
        clipping_ratio_db: float = 2.0,
        passes: int = 16,
        restore: bool = True,
        oversampling: int = 4,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.clipping_ratio_db = checks.number("clipping_ratio_db", clipping_ratio_db, -30, 60)
        self.passes = self.num_passes = checks.integer("passes", passes, 1, MAX_PASSES)
        self.restore = bool(restore)
        self.oversampling = checks.oversampling(oversampling)

    def precode(self, symbols: Tensor, channel: Tensor, beams: Tensor) -> Tensor:
        level = from_db(self.clipping_ratio_db / 2)
        channel = channel / stream_gain(channel, beams)

        def one_pass(_: Tensor, state: tuple[Tensor]) -> tuple[Tensor]:
            sent = demodulate(clip(modulate(state[0], self.oversampling), level), self.oversampling)
            if self.restore:
                sent = sent + at_antennas(beams, symbols - at_users(channel, sent))
            return (sent,)

        return iterate(one_pass, self.passes, (at_antennas(beams, symbols),))[0]


@register
class FITRA(Precoder):
    """Studer and Larsson's fast iterative truncation algorithm, from a start at zero forcing.

    It minimises `weight * max(abs(x))` over all antennas' samples, plus the mean square of the
    users' error and of what lies outside the band. The paper bounds I and Q at the symbol rate;
    this bounds the oversampled amplitude, which is what an amplifier meets.

    Args:
        weight: More gives lower peaks and a larger error.
        passes: The number of iterations.
        oversampling: As in `NullSpaceClipping`.
    """

    def __init__(
        self, weight: float = 0.01, passes: int = 256, oversampling: int = 4, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.weight = checks.number("weight", weight, 1e-7, 0.1)
        self.passes = self.num_passes = checks.integer("passes", passes, 1, MAX_PASSES)
        self.oversampling = checks.oversampling(oversampling)

    def precode(self, symbols: Tensor, channel: Tensor, beams: Tensor) -> Tensor:
        start = at_antennas(beams, symbols)
        wanted = at_users(channel, start)
        back = conjugate(channel) / _largest_gain(channel)

        def one_pass(index: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            x, previous, level = state
            count = ops.cast(index, "float32")
            sent = demodulate(x + (x - previous) * (count / (count + 3)), self.oversampling)
            sent = sent + at_antennas(back, wanted - at_users(channel, sent))
            moved = modulate(sent, self.oversampling)
            level = self._truncation_level(magnitude(moved), level)
            return moved * ops.minimum(1.0, level / magnitude(moved)[..., None]), x, level

        x = modulate(start, self.oversampling)
        state = x, x, example_mean(magnitude(x))
        return demodulate(iterate(one_pass, self.passes, state)[0], self.oversampling)

    def _truncation_level(self, amplitudes: Tensor, level: Tensor) -> Tensor:
        """The level above which the amplitudes have a mean excess of `weight`."""
        peak = ops.max(amplitudes, axis=(-2, -1), keepdims=True)[..., None]
        for _ in range(NEWTON_STEPS):
            level = ops.minimum(level, BELOW_PEAK * peak)
            excess = ops.relu(amplitudes - level[..., 0])
            level = level + (example_mean(excess) - self.weight) / example_mean(ops.sign(excess))
        return ops.relu(level)


def _largest_gain(channel: Tensor) -> Tensor:
    """Gershgorin's bound on the eigenvalues of `H H^H` on each subcarrier, for a stable step."""
    rows = [at_users(channel, conjugate(row)) for row in ops.unstack(channel, axis=-4)]
    sums = sum(ops.sqrt(squared_magnitude(row)) for row in rows)
    return ops.max(sums, axis=-2, keepdims=True)[..., None, :, None]
