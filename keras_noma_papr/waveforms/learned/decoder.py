from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import multiply, squared_magnitude
from keras_noma_papr.ops.units import from_db, to_db
from keras_noma_papr.waveforms.learned.features import (
    seen_from,
    soft_power,
    spectral_shapes,
    tapers,
    window,
)
from keras_noma_papr.waveforms.learned.stage import Network, Stage
from keras_noma_papr.waveforms.ring import Ring

WINDOW = 9

# The power below which an estimate is too weak to set the frame's phase.
WEAK_POWER = 0.05

# The natural logarithm of the most by which the network can scale a symbol's error power.
MOST_DOUBT = 4


class LearnedDecoder(Network):
    """Subcarriers to symbols and their error power, by soft decision feedback.

    It keeps two signals: the estimate, and a working signal. Each stage reads the working signal
    and the soft decisions on the estimate, and corrects both. In white noise the estimate does not
    depend on the noise power; in fading, that sets a Wiener filter in front.

    Args:
        starts: The depths of the first tapers of the two signals.
    """

    def __init__(
        self,
        width: int,
        num_stages: int,
        starts: Sequence[float],
        levels: Sequence[float],
        ring: Ring,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.num_stages = num_stages
        self.starts = tuple(starts)
        self.levels = tuple(levels)
        self.ring = ring
        self.shapes = self.add_trainable("shapes", tapers(list(starts)))
        self.sharpness = self.add_trainable("sharpness", np.zeros(num_stages))
        sizes = [5 * WINDOW + 2] + [4 * WINDOW] * (num_stages - 1)
        self.stages = [Stage(size, width, 2) for size in sizes]
        self.doubt = self.add_dense(width, 1, 0)

    def views(self, subcarriers: Tensor, noise_power: Tensor) -> tuple[list[Tensor], Tensor]:
        """The first estimate and working signal, and the error power of a linear receiver."""
        count = self.ring.num_subcarriers
        weights, error_power = self.ring.wiener(np.ones(count, "float32"), noise_power)
        equalised = subcarriers * weights[..., None]
        shapes = spectral_shapes(self.shapes, count)
        return [self.ring.to_channels(equalised * shape, 1) for shape in shapes], error_power

    def equalise(
        self, stage: int, estimate: Tensor, working: Tensor, noise_power: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The two signals before a later stage."""
        return estimate, working

    def call(self, subcarriers: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
        views, error_power = self.views(subcarriers, noise_power)
        estimate, working = views
        frame = estimate * ops.rsqrt(squared_magnitude(estimate) + WEAK_POWER)[..., None]
        squared = multiply(frame, frame)
        first_features = [
            seen_from(frame, ops.concatenate(views, axis=2), WINDOW, self.ring),
            window(soft_power(working), WINDOW),
            multiply(squared, squared)[:, :, 0],  # the phase within the quadrant
        ]
        features = ops.concatenate(first_features, axis=-1)
        state = None
        for index, stage in enumerate(self.stages):
            if index:
                estimate, working = self.equalise(index, estimate, working, noise_power)
                both = ops.concatenate(
                    [self._feedback(estimate, self.sharpness[index]), working], 2
                )
                features = seen_from(frame, both, WINDOW, self.ring)
            correction, state = stage(features, state)
            first, second = ops.split(multiply(correction, frame), 2, axis=2)
            estimate = estimate + first * (self._spacing / 2)
            working = working + second
        doubt = ops.exp(MOST_DOUBT * ops.tanh(self.doubt(state) / (2 * MOST_DOUBT)))
        shape = (*ops.shape(subcarriers)[:-2], self.ring.num_symbols)
        return ops.reshape(estimate, (*shape, 2)), error_power * ops.reshape(doubt, shape)

    @property
    def _spacing(self) -> float:
        return float(np.ptp(self.levels)) / (len(self.levels) - 1)

    def _feedback(self, estimate: Tensor, sharpness: Tensor) -> Tensor:
        """The mean level given `estimate`; among many levels, only the way there is news."""
        levels = np.reshape(np.array(self.levels, "float32"), (-1, 1, 1, 1, 1))
        precision = ops.exp(2 * sharpness) * (4 / self._spacing**2)
        if len(self.levels) == 2:
            return ops.tanh(estimate * (precision * self._spacing))
        shares = ops.softmax(ops.square(ops.subtract(estimate, levels)) * -precision, axis=0)
        return (ops.sum(ops.multiply(shares, levels), axis=0) - estimate) * (4 / self._spacing)


class ExtendedDecoder(LearnedDecoder):
    """With spectrum extension, the working signal is the samples halfway between the symbols.

    Attributes:
        log_scales: At each of `NOISE_LEVELS_DB`, the logarithm of a factor on the error power. A
            design measures them, so that the logits are calibrated away from its own SNR too.
    """

    NOISE_LEVELS_DB = range(-32, 13, 4)

    def __init__(
        self,
        width: int,
        num_stages: int,
        starts: Sequence[float],
        levels: Sequence[float],
        ring: Ring,
        **kwargs: Any,
    ) -> None:
        super().__init__(width, num_stages, starts, levels, ring, **kwargs)
        self.log_scales = self.add_state("log_scales", np.zeros(len(self.NOISE_LEVELS_DB)))

    def views(self, subcarriers: Tensor, noise_power: Tensor) -> tuple[list[Tensor], Tensor]:
        ring = self.ring
        gains, error_power = self._wiener_gains(noise_power)
        gains = gains * (ring.num_symbols / ring.num_subcarriers)
        shapes = enumerate(spectral_shapes(self.shapes, ring.num_subcarriers))
        equalised = subcarriers * gains[..., None]
        views = [ring.to_channels(equalised * shape, 2)[:, :, n : n + 1] for n, shape in shapes]
        # Below the lowest level, distortion is all that is left.
        error_power = ops.maximum(error_power, from_db(self.NOISE_LEVELS_DB[0]))
        return views, error_power * self._scale(error_power)

    def _wiener_gains(self, noise_power: Tensor) -> tuple[Tensor, Tensor]:
        """What the filter leaves of each subcarrier, which is 1 in white noise, and its error."""
        nyquist = self.ring.root_raised_cosine.astype("float32")
        weights, error_power = self.ring.wiener(nyquist, noise_power)
        return ops.divide(weights, nyquist), error_power

    def _scale(self, noise_power: Tensor) -> Tensor:
        levels = self.NOISE_LEVELS_DB
        place = (ops.clip(to_db(noise_power), levels[0], levels[-1]) - levels[0]) / levels.step
        shares = ops.relu(1 - ops.abs(place - ops.arange(len(levels), dtype="float32")))
        return ops.exp(ops.sum(shares * self.log_scales, axis=-1, keepdims=True))


class EqualisingDecoder(ExtendedDecoder):
    """In multipath, puts back what the Wiener filter took from each subcarrier, from decisions.

    Before each later stage it rebuilds the spectrum from the soft decisions, and adds the missing
    part to both signals with learned steps. This is a block decision-feedback equaliser.
    """

    def __init__(
        self,
        width: int,
        num_stages: int,
        starts: Sequence[float],
        levels: Sequence[float],
        ring: Ring,
        **kwargs: Any,
    ) -> None:
        super().__init__(width, num_stages, starts, levels, ring, **kwargs)
        self.feedback_shapes = self.add_trainable(
            "feedback_shapes", tapers([sum(starts)] * num_stages)
        )
        self.steps = self.add_trainable("steps", np.full((num_stages, 2, 1), 0.5 / num_stages))

    def call(self, subcarriers: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
        return super().call(subcarriers, ops.broadcast_to(noise_power, ops.shape(subcarriers)[:-1]))

    def equalise(
        self, stage: int, estimate: Tensor, working: Tensor, noise_power: Tensor
    ) -> tuple[Tensor, Tensor]:
        ring = self.ring
        decided = self._feedback(estimate, self.sharpness[stage])
        if len(self.levels) > 2:
            decided = estimate + decided * (self._spacing / 4)
        missing = 1 - self._wiener_gains(noise_power)[0]
        shape = spectral_shapes(self.feedback_shapes, ring.num_subcarriers)[stage]
        missing = ops.reshape(missing, (-1, ring.num_subcarriers, 1)) * shape
        rebuilt = ring.to_channels(ring.from_channels(decided) * missing, 2) * self.steps[stage]
        first, second = ops.split(rebuilt, 2, axis=2)
        return estimate + first, working + second
