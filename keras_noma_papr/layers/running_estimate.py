"""Follows a batch statistic through training, for use at inference."""

from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.layers.base import Layer
from keras_noma_papr.ops.backend import Tensor

# The memories, in batches, of filters that fit a constant and of filters that fit a line.
LEVEL_MEMORIES = (1, 4, 16, 64, 256, 4096)
LINE_MEMORIES = (4, 8, 16, 32, 64, 128, 256, 1024)
MEMORIES = np.array(LEVEL_MEMORIES + LINE_MEMORIES, "float32")[:, None]
FITS_LINE = np.arange(len(MEMORIES))[:, None] >= len(LEVEL_MEMORIES)

# A miss this many times the usual one is a new signal, not noise.
RESTART_RATIO = 5.0


class RunningEstimate(Layer):
    """Predicts the next batch's value of a vector. `value` is 0 until it has seen one.

    No single momentum is right within 1%: a short memory keeps the noise of small batches, and a
    long one lags while the weights upstream still move. So a few filters run side by side, and
    the one that has lately predicted best supplies `value`.
    """

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.value = self.add_state("value", np.zeros(size))
        # One row per filter: levels, slopes, then the mean squared miss.
        self.filters = self.add_state("filters", np.zeros((len(MEMORIES), 2 * size + 1)))
        self.history = self.add_state("history", np.zeros(2))  # batches seen, largest batch
        self.built = True

    def set(self, value: Tensor) -> None:
        """Stores a measured value. Further training starts afresh."""
        self.value.assign(ops.reshape(value, (self.size,)))
        self.history.assign(ops.zeros(2, "float32"))

    def update(self, value: Tensor, batch_size: Tensor) -> None:
        value = ops.stop_gradient(ops.reshape(value, (1, self.size)))
        level, slope, error = ops.split(self.filters, [self.size, 2 * self.size], axis=1)
        steps, largest = ops.unstack(self.history.value)
        largest = ops.maximum(largest, batch_size)
        trust = batch_size / largest  # an epoch's last batch may be tiny

        miss = value - (level + slope)
        squared_miss = ops.sum(miss * miss, axis=1, keepdims=True) * trust
        is_new = ops.logical_and(
            steps > 8, ops.min(squared_miss) > RESTART_RATIO**2 * ops.min(error)
        )
        steps = ops.where(is_new, 0.0, steps)
        has_past = ops.cast(steps > 0, "float32")

        # The gains of recursive least squares over the last n batches.
        n = ops.minimum(steps + 1, MEMORIES)
        level_gain = ops.where(FITS_LINE, (4 * n - 2) / (n * n + n), 1 / n)
        slope_gain = ops.where(FITS_LINE, 6 / (n * n + n), 0.0)
        level = level + slope + ops.where(steps > 0, trust, 1.0) * level_gain * miss
        slope = has_past * (slope + trust * slope_gain * miss)
        error = has_past * (error + ops.clip(4 / (steps + 3), 0.01, 1) * (squared_miss - error))

        # Among filters that predict equally well, the longer memory is the more precise.
        best = ops.argmin(error * (1 + level_gain), axis=0)
        step = ops.clip(slope, -0.1 * ops.abs(level), 0.1 * ops.abs(level))
        self.value.assign(ops.take(level + step, best, axis=0)[0])
        self.filters.assign(ops.concatenate([level, slope, error], axis=1))
        self.history.assign(ops.stack([steps + 1, largest]))
