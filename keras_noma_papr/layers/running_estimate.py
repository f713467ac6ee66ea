"""Keeps a batch statistic for inference, and knows when it no longer holds."""

import weakref
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr.backend.compilation import is_tensorflow_trace, outside_trace
from keras_noma_papr.backend.graph import call_notes, find_layers, outermost_layer
from keras_noma_papr.backend.tensors import Tensor, require
from keras_noma_papr.layers.back_off import CLOCK, VARYING, BackOff
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.layers.calibration import Measured
from keras_noma_papr.ops.power import count_of_samples

# The memories, in batches, of filters that fit a constant and of filters that fit a line.
LEVEL_MEMORIES = (1, 4, 16, 64, 256, 4096)
LINE_MEMORIES = (4, 8, 16, 32, 64, 128, 256, 1024)
MEMORIES = np.array(LEVEL_MEMORIES + LINE_MEMORIES, "float32")[:, None]
FITS_LINE = np.arange(len(MEMORIES))[:, None] >= len(LEVEL_MEMORIES)

# A miss this many times the usual one is a new signal, not noise.
RESTART_RATIO = 5.0


# The stored value while it is known to be wrong.
DISCARDED = float("inf")


class RunningEstimate(Measured):
    """A statistic of the signal, stored for inference. `value` is 0 until there is one.

    `fit` and `calibrate` measure it. For a loop of the user's own, whose end no layer can see, it
    is also predicted from the training batches. No single momentum does that within 1%: a short
    memory keeps the noise of small batches, and a long one lags while the weights upstream move.
    So a few filters run side by side, and the one that has lately predicted best supplies `value`.
    """

    def __init__(self, size: int, is_gain: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size, self.is_gain = size, is_gain
        self.value = self.add_state("value", np.zeros(size))
        # One row per filter: levels, slopes, then the mean squared miss.
        self.filters = self.add_state("filters", np.zeros((len(MEMORIES), 2 * size + 1)))
        self.history = self.add_state("history", np.zeros(2))  # batches seen, largest batch
        self.set_at = 0
        self.used_in = weakref.WeakSet[keras.Layer]()
        self.built = True

    def set(self, value: Tensor) -> None:
        """Stores a measured value. Further training starts afresh."""
        self.value.assign(ops.reshape(value, (self.size,)))
        self.history.assign(ops.zeros(2, "float32"))
        self.set_at = next(CLOCK)

    def discard(self) -> None:
        value = ops.convert_to_tensor(self.value)
        self.value.assign(ops.where(ops.any(ops.not_equal(value, 0)), DISCARDED, value))

    @property
    def is_missing(self) -> bool:
        value = self.value.numpy()
        return bool(np.isinf(value).any() or not value.any())

    def trains_with(self, model: keras.Model) -> bool:
        return self.trainable and model in self.used_in

    def follow_batches(self) -> None:
        if self.trainable and not self.is_gain:  # a gain may have no batch's value to follow
            self.value.assign(ops.zeros(self.size, "float32"))

    def follow(self, layers: Iterable[Any]) -> None:
        """Has the back-offs among these `layers` upstream discard the value when they change."""
        for back_off in (layer for layer in layers if isinstance(layer, BackOff)):
            if self not in back_off.followers and 0 < self.set_at < back_off.set_at:
                raise ValueError(
                    "Expected a stored power or gain that still holds, but a BackOff upstream was "
                    "changed after it was measured. Call `adapt` again, or `calibrate(model, x)`."
                )
            back_off.followers.add(self)

    def load_own_variables(self, store: Any) -> None:
        super().load_own_variables(store)
        self.set_at = next(CLOCK) if self.value.numpy().any() else 0

    def stored(self, advice: str) -> Tensor:
        """The value. If it was discarded, an error with this advice, or NaN in compiled code."""
        self.follow(call_notes())
        value = ops.convert_to_tensor(self.value)
        if VARYING in call_notes():
            message = (
                "Expected no stored power or gain behind a BackOff that is given `db` in its call, "
                "since it cannot follow that. Assign `back_off.db` and calibrate for each value."
            )
            return require(ops.equal(value, 0), value, message)
        message = f"Expected a stored value that still holds, but the signal has changed. {advice}"
        if is_tensorflow_trace():  # spares the user an export or a `predict` that is all NaN
            with outside_trace():
                if np.isinf(self.value.numpy()).any():
                    raise ValueError(message)
        return require(ops.abs(value) < DISCARDED, value, message)

    def choose(self, batch_value: Tensor, signal: Tensor, training: bool) -> Tensor:
        """The value for this call: the batch's own, measured on `signal`, or the stored one."""
        if self.tally is not None:
            self.tally.add(batch_value, signal, is_per_energy=self.is_gain)
            return batch_value
        model = outermost_layer() or self
        self.used_in.add(model)
        if not (training and self.trainable):
            stored = self.stored(
                "Call `calibrate(model, x)` on a sample of the inputs, or `adapt`."
            )
            return ops.where(ops.all(ops.equal(stored, 0)), batch_value, stored)
        self.set_at = next(CLOCK)
        self.follow(call_notes())
        if any(map(_differs_in_training, find_layers(model, keras.Layer))):
            self.value.assign(ops.full((self.size,), DISCARDED, "float32"))
        else:
            self._predict(batch_value, count_of_samples(signal))
        return batch_value

    def _predict(self, value: Tensor, batch_size: Tensor) -> None:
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


def _differs_in_training(layer: keras.Layer) -> bool:
    if isinstance(layer, Layer):  # of ours, only a channel does
        return getattr(layer, "train_snr_db", None) is not None
    return isinstance(layer, keras.layers.BatchNormalization) or hasattr(layer, "seed_generator")
