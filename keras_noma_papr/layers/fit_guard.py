"""Keeps one invalid value in the training data from ruining the weights."""

import math
from typing import Any

import keras
import numpy as np

from keras_noma_papr.backend.running_fit import RunningFit
from keras_noma_papr.layers.base import Layer


class JoinsFit(Layer):
    """Base of the layers that need a callback in every `fit`, whether or not the user gives one."""

    @property
    def metrics(self) -> list[keras.Metric]:
        # Asking for these as an epoch starts is the only call that `fit` always makes to a layer.
        if fit := RunningFit.find():
            self.join(fit)
        return super().metrics

    def join(self, fit: RunningFit) -> None:
        raise NotImplementedError


class GuardsFit(JoinsFit):
    """Base of the layers that answer an invalid bit or message with NaN in compiled code."""

    def join(self, fit: RunningFit) -> None:
        if not fit.has(RestoreOnNaN):
            fit.add(RestoreOnNaN(fit), 0)  # before a checkpoint could save the NaN


class RestoreOnNaN(keras.callbacks.Callback):
    """Undoes an epoch that has left NaN in the weights, and raises."""

    def __init__(self, fit: RunningFit) -> None:
        super().__init__()
        self.fit = fit

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        variables = (*self.model.variables, *getattr(self.model.optimizer, "variables", ()))
        self.before = {id(variable): np.array(variable.numpy()) for variable in variables}

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if math.isfinite((logs or {}).get("loss", math.nan)):
            return
        if not any(np.isnan(weight.numpy()).any() for weight in self.model.weights):
            return
        for variable in (*self.model.variables, *getattr(self.model.optimizer, "variables", ())):
            # An optimiser makes its moments in the first step, and starts them at 0.
            variable.assign(self.before.get(id(variable), np.zeros(variable.shape, variable.dtype)))
        raise ValueError(
            f"Training gave NaN in epoch {epoch + 1}, so the weights are back as they were before "
            "it. Expected the data to hold only bits of 0 and 1, or messages within each user's "
            "alphabet; call the model on it directly to check. If it does, lower the learning rate."
        )

    def on_train_end(self, logs: Any = None) -> None:
        self.fit.remove(self)
