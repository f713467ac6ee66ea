import functools
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.callbacks.adaptive_multipliers import AdaptiveMultipliers
from keras_noma_papr.design.specification import Specification
from keras_noma_papr.ops.qam import bit_cross_entropies
from keras_noma_papr.transmitters.records import BitLayout

# The share of training in which the back-off stays at its start and the ACPR limit closes in.
# Let go at once, the back-off would rise until a nearly linear waveform met the limit, and stay.
APPROACH = 0.3

# Errors at the design's own rate are too rare to learn from quickly.
TRAINING_BER_FACTOR, HIGHEST_TRAINING_BER = 5.0, 0.1
SNR_DB_PER_STEP = 0.005
SNR_REACH_DB = 10.0

# For a rate, the SNR moves this much per step and per bit a channel use that is missing.
SNR_DB_PER_BIT = 0.05
# Likewise the logarithm of a user's loss weight, per bit that it misses more than the others.
LOG_WEIGHT_PER_BIT = 0.02


def cross_entropy_metrics(layout: BitLayout) -> list[keras.Metric]:
    """Each user's nats per bit, from which `Steering` knows its information rate."""

    def nats(user: int, bits: Tensor, logits: Tensor) -> Tensor:
        return ops.mean(layout.by_user(bit_cross_entropies(bits, logits))[user], axis=-1)

    return [
        keras.metrics.MeanMetricWrapper(functools.partial(nats, user), f"nats_{user}")
        for user in range(len(layout.bits_per_user))
    ]


class Steering(AdaptiveMultipliers):
    """Sets all that would be tuned by hand: the multipliers, the back-off's start, and the SNR.

    It keeps no state beyond the link's weights, so an interrupted run resumes.
    """

    hinge_below_aim_db = 2.9

    def __init__(
        self, specification: Specification, backoff_db: float, acpr_gap_db: float, snr_db: float
    ) -> None:
        super().__init__(
            specification.acpr_db, specification.papr_db, specification.output_backoff_db
        )
        self.backoff_db, self.acpr_gap_db = backoff_db, acpr_gap_db
        self.highest_snr_db = snr_db + SNR_REACH_DB
        self.rate = specification.rate
        self.ber = min(specification.ber * TRAINING_BER_FACTOR, HIGHEST_TRAINING_BER)

    def aim(self, name: str) -> float:
        return super().aim(name) + (name == "acpr_db") * self.acpr_gap_db * self._approach_left

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        super().on_epoch_begin(epoch, logs)
        self._epoch = epoch
        self._totals: Any = 0.0

    def update(self, model: keras.Model, steps: int, logs: Any) -> None:
        progress = (self._epoch + self._updated_at / self.params["steps"]) / self.params["epochs"]
        self._approach_left = max(0.0, 1 - progress / APPROACH)
        if self._approach_left:
            model.back_off.level_db.assign(self.backoff_db)
        super().update(model, steps, logs)

        if self.rate:
            nats = self._latest([logs[f"nats_{n}"] for n in range(len(model.receivers))], steps)
            missing = np.subtract(self.rate, model.user_rates * (1 - nats / np.log(2)))
            slope = SNR_DB_PER_BIT * missing.mean()
            if len(missing) > 1:
                weights = model.user_weights * np.exp(steps * LOG_WEIGHT_PER_BIT * missing)
                model.user_weights = weights / weights.sum()
        else:
            slope = SNR_DB_PER_STEP * min(self._latest(logs["ber"], steps) / self.ber - 1, 3)
        first = np.max(model.snr_db)
        change = min(steps * slope, self.highest_snr_db - first)
        model.snr_db = model.channel.at_first_users(first + change).tolist()

    def _latest(self, means: Any, steps: int) -> Any:
        """The mean over the last steps, from the epoch's mean so far, which Keras logs."""
        before = self._totals
        self._totals = np.array(means, float) * self._updated_at
        return (self._totals - before) / steps

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        super().on_epoch_end(epoch, logs)
        logs.update(input_backoff_db=self.model.input_backoff_db, snr_db=np.max(self.model.snr_db))

    def report(self, missed: dict[str, float]) -> None:
        """The design is judged later, on fresh data and at its final back-off."""
