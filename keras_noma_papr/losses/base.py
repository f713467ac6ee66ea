from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.replicas import num_replicas, sum_over_replicas
from keras_noma_papr.backend.tensors import Tensor, Trackable, read
from keras_noma_papr.configurable import Configurable
from keras_noma_papr.ops.iq import to_iq


class SignalLoss(Configurable, keras.losses.Loss, Trackable):
    """Base of the losses on a complex or I/Q signal alone, called as `loss(ignored, signal)`.

    A subclass writes `measure`, and `excess` if the loss is not the measure itself. The weight
    lives in a variable, so `loss.weight = ...` needs no recompiling; on JAX that holds inside a
    `SignalPenalty` or a link, but not for a loss given to `compile`.

    Attributes:
        tap: Where a link applies the loss: `"transmitter"`; `"amplifier"` for its output, and
            `"stream"` for that with the overlaps of symbols; `"error_vector"` for the distortion
            of the subcarriers; `"array_gain"` for a precoder's gain; or `"symbol_error"` for the
            received symbols minus those sent.
    """

    tap = "transmitter"

    def __init__(self, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.multiplier = _variable("weight", checks.number("weight", weight, minimum=0))
        self.gate = _variable("gate", 1.0)  # the share of the weight that a scheduler lets through
        # For `AdaptiveMultipliers`: the last batch's measure, and how far it moves a hinge down.
        self.measured = _variable("measured", 0.0)
        self.slack = _variable("slack", 0.0)
        self.records_every_call = False  # for a loop of the user's own, which has no `training`

    @property
    def weight(self) -> float:
        return read(self.multiplier)

    @weight.setter
    def weight(self, value: float) -> None:
        self.multiplier.assign(checks.number("weight", value, minimum=0))

    def measure(self, x: Tensor) -> Tensor:
        """The quantity to lower, from I/Q samples: one value, or one per example."""
        raise NotImplementedError

    def excess(self, measured: Tensor) -> Tensor:
        """The part of the measure that is penalised."""
        return measured

    def record(self, x: Tensor) -> None:
        """Keeps the batch's mean measure for `AdaptiveMultipliers`."""
        self.measured.assign(sum_over_replicas(ops.mean(self.measure(x))) / num_replicas())

    def __call__(self, y_true: Any, y_pred: Tensor, sample_weight: Tensor = None) -> Tensor:
        # Keras would cast a complex signal to float, and so drop its imaginary part.
        return super().__call__(0.0, to_iq(y_pred), sample_weight)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        if self.records_every_call:
            self.record(y_pred)
        excess = self.excess(self.measure(y_pred) + self.slack)
        loss = ops.multiply(self.multiplier, self.gate) * excess
        # Keras shares a loss out among replicas only if it has an axis.
        return loss if len(loss.shape) else ops.expand_dims(loss, 0)


class HingeLoss(SignalLoss):
    """Base of the losses that are the dB by which a measure exceeds `target_db`, and 0 below it."""

    target_db = 0.0

    def excess(self, measured: Tensor) -> Tensor:
        return ops.maximum(measured - self.target_db, 0.0)


def _variable(name: str, value: float) -> keras.Variable:
    return keras.Variable(
        keras.initializers.Constant(value),
        shape=(),
        dtype="float32",
        trainable=False,
        autocast=False,
        aggregation="only_first_replica",
        name=name,
    )
