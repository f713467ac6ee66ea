from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import find_layers
from keras_noma_papr.callbacks.model_losses import (
    check_losses,
    compiled_losses,
    refresh_compiled_losses,
)
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.losses.weighted_user import UserWeights, WeightedUserLoss

# Bounds on one epoch's evidence and on a weight, so that no user is starved past recovery.
MAX_RATIO, MIN_WEIGHT = 4.0, 1e-3
LOWEST_RATE = 1e-9

# Aiming at a target itself would miss it every second time.
AIM = 0.95


@register
class AdaptiveUserWeights(Configurable, keras.callbacks.Callback):
    """Moves the weights of `WeightedUserLoss` after each epoch, to meet a specification.

    It reads each user's `UserErrorRate`, from validation if there is any, and multiplies the
    user's weight by `(rate / target) ** step`. An epoch should hold some 100 errors per user.

    Args:
        targets: Each user's highest error rate. A user with `None` gets what the others leave. If
            all have targets, all end with the same margin.
        fairness: Instead of targets: `"max_min"` makes the worst error rate least, and
            `"proportional"` the product of the error rates.
        step: From 0 to 1. Smaller steps are slower and calmer.
        losses: The `WeightedUserLoss`, if a training loop of your own calls it directly. Give
            `on_epoch_end` the error rates in its logs, as `ser_0`, `ser_1` and so on.

    Attributes:
        rates: The users' error rates in the last epoch.
        is_met: Whether they met the targets. If not, training ends with a message that says so.

    >>> AdaptiveUserWeights(targets=(0.01, 0.1)).updated((0.5, 0.5), (0.04, 0.1)).round(2)
    array([0.67, 0.33])
    """

    def __init__(
        self,
        targets: Sequence[float | None] | None = None,
        fairness: str | None = None,
        step: float = 0.5,
        losses: Sequence[WeightedUserLoss] = (),
    ) -> None:
        super().__init__()
        self.losses = check_losses(losses, WeightedUserLoss)
        if (targets is None) == (fairness is None):
            raise ValueError("Expected either `targets` or `fairness`, and not both.")
        self.targets, self.fairness = targets, fairness
        if targets is None:
            checks.one_of("fairness", fairness, ("max_min", "proportional"))
        else:
            self.targets = tuple(
                None if rate is None else checks.number("targets", rate, LOWEST_RATE, 1)
                for rate in checks.sequence("targets", targets, "one error rate per user")
            )
        self.step = checks.number("step", step, 0, 1)
        self.rates: tuple[float, ...] = ()

    def meets(self, rates: Any) -> bool:
        """Whether these error rates meet the targets. A fairness rule has none to miss."""
        pairs = zip(rates, self.targets or [None] * len(rates), strict=True)
        return all(target is None or rate <= target for rate, target in pairs)

    @property
    def is_met(self) -> bool:
        return bool(self.rates) and self.meets(self.rates)

    def updated(self, weights: Sequence[float], rates: Sequence[float]) -> np.ndarray:
        """The weights for the next epoch."""
        old, seen = np.maximum(weights, MIN_WEIGHT), np.maximum(rates, LOWEST_RATE)
        if self.targets is not None:
            ratios = seen / (AIM * np.array(self.targets, float))
        else:  # the gradient of the sum of the logarithms weights each user by 1 / rate
            ratios = seen if self.fairness == "max_min" else 1 / (seen * old)
        if not np.isnan(ratios).any():
            ratios = ratios / np.sqrt(ratios.max() * ratios.min())
        new = old * np.clip(np.nan_to_num(ratios, nan=1), 1 / MAX_RATIO, MAX_RATIO) ** self.step
        return new / new.sum()

    def on_train_begin(self, logs: Any = None) -> None:
        losses = self.losses or compiled_losses(self.model, WeightedUserLoss)
        if len(losses) != 1:
            raise ValueError(
                "Expected a model compiled with one WeightedUserLoss to adapt, or that loss in "
                "this callback's `losses`."
            )
        self.loss = losses[0]
        count = len(losses[0].weights)
        if self.targets is not None and len(self.targets) != count:
            what = f"one error rate for each of {count} users"
            raise ValueError(checks.expected("targets", what, self.targets))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        users = range(len(self.loss.weights))
        logs = logs or {}
        kinds = [x for x in ("val_ser", "val_ber", "ser", "ber") if f"{x}_0" in logs]
        if not kinds or any(f"{kinds[0]}_{user}" not in logs for user in users):
            raise ValueError(
                "Expected a UserErrorRate for every user among the model's `metrics`. "
                f"Received: {list(logs)}"
            )
        self.rates = tuple(float(logs[f"{kinds[0]}_{user}"]) for user in users)
        self.loss.weights = tuple(self.updated(self.loss.weights, self.rates))
        is_tracked = self.losses or any(find_layers(self.model, UserWeights))  # as in a link
        if not is_tracked:
            refresh_compiled_losses(self.model)

    def on_train_end(self, logs: Any = None) -> None:
        if self.rates and not self.is_met:
            print(
                f"The targets {self.targets} were not met: the error rates are "
                f"{tuple(float(f'{rate:.3g}') for rate in self.rates)}. Train for longer, raise "
                "the SNR or the targets, or send fewer bits a symbol."
            )
