from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import multiply, squared_magnitude
from keras_noma_papr.waveforms.dft_spread import despread
from keras_noma_papr.waveforms.learned import ring
from keras_noma_papr.waveforms.learned.encoder import soft_power
from keras_noma_papr.waveforms.learned.stage import Network, Stage

WINDOW = 9


class LearnedDecoder(Network):
    """Subcarriers to symbols and their error power, by soft decision feedback.

    It keeps two signals: the estimate, which starts with the taper undone, and a working signal,
    which starts as a matched filter's output. Each stage reads the working signal and the soft
    decisions on the estimate, and corrects both. In white noise the estimate does not depend on
    the noise power; in fading, that sets a Wiener filter in front.
    """

    def __init__(
        self, width: int, num_stages: int, taper: float, levels: Sequence[float], **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.num_stages, self.taper = width, num_stages, taper
        self.levels = tuple(levels)
        self.shapes = self.add_trainable("shapes", ring.tapers([-taper, 0.3]))
        self.sharpness = self.add_trainable("sharpness", np.zeros(num_stages))
        sizes = [5 * WINDOW + 2] + [4 * WINDOW] * (num_stages - 1)
        self.stages = [Stage(size, width, 2) for size in sizes]
        self.doubt = self.add_dense(width, 1, 0)

    def call(self, subcarriers: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
        count, views = subcarriers.shape[-2], []
        for shape in ring.spectral_shapes(self.shapes, count):
            view, error_power = despread(subcarriers * shape, noise_power, np.ones(count))
            views.append(ops.reshape(multiply(view, ring.centring(count)), (-1, count, 1, 2)))
        estimate, working = views
        frame = estimate * ops.rsqrt(squared_magnitude(estimate) + 0.05)[..., None]
        squared = multiply(frame, frame)
        first_features = [
            ring.seen_from(frame, ops.concatenate(views, axis=2), WINDOW),
            ring.window(soft_power(working), WINDOW),
            multiply(squared, squared)[:, :, 0],  # the phase within the quadrant
        ]
        features, state = ops.concatenate(first_features, axis=-1), None
        for index, stage in enumerate(self.stages):
            if index:
                feedback = self._feedback(estimate, self.sharpness[index])
                features = ring.seen_from(frame, ops.concatenate([feedback, working], 2), WINDOW)
            correction, state = stage(features, state)
            first, second = ops.split(multiply(correction, frame), 2, axis=2)
            estimate, working = estimate + first * (self._spacing / 2), working + second
        doubt = ops.exp(4 * ops.tanh(self.doubt(state) / 8))
        shape = ops.shape(subcarriers)
        return ops.reshape(estimate, shape), error_power * ops.reshape(doubt, shape[:-1])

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
