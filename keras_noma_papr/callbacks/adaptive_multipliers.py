import collections
import math
import statistics
import warnings
from collections.abc import Sequence
from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import read
from keras_noma_papr.callbacks.model_losses import check_losses, penalty_losses
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.losses.acpr import ACPRLoss
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.losses.emission_mask import EmissionMaskLoss
from keras_noma_papr.losses.output_backoff import OutputBackOffLoss
from keras_noma_papr.losses.papr import PAPRLoss

# Each limit's loss, and the change in the log of its weight per step and per dB of excess.
LIMITS = {
    "acpr_db": (ACPRLoss, 0.005),
    "papr_db": (PAPRLoss, 0.02),
    "output_backoff_db": (OutputBackOffLoss, 0.02),
}
LARGEST_CHANGE = 0.01
WEIGHT_RANGE = (1e-5, 1e3)
STEPS_PER_UPDATE = 10
NOT_MEASURED = -1e9


@register
class AdaptiveMultipliers(Configurable, keras.callbacks.Callback):
    """Adapts the weights of a model's penalties until their limits just hold.

    Each weight is a Lagrange multiplier: it grows while its limit is exceeded, and shrinks while
    there is room. The penalties are those in `SignalPenalty` layers or in a link. Their weights
    are saved with the model, so a resumed `fit` continues. A `fit` that ends above a limit warns.

    Args:
        acpr_db: The limit for the `ACPRLoss`.
        papr_db: The limit for the `PAPRLoss`, on the mean of the symbols' linear PAPR.
        output_backoff_db: The limit for the `OutputBackOffLoss`.
        margin_db: How far below each limit to aim.
        losses: Those that a training loop of your own calls directly. Make the callback before
            the loop's step is traced.

    Attributes:
        measured: By the name of each limit, the mean in dB over the latest training batches.

    >>> AdaptiveMultipliers(acpr_db=-45, papr_db=5).limits
    {'acpr_db': -45.0, 'papr_db': 5.0}
    """

    # A hinge at the aim holds any model there. One further down gives a steadier gradient, but a
    # model that gains ever more from each dB of leakage would swing around the limit.
    hinge_below_aim_db = 0.0

    def __init__(
        self,
        acpr_db: float | None = None,
        papr_db: float | None = None,
        output_backoff_db: float | None = None,
        margin_db: float = 0.1,
        losses: Sequence[SignalLoss] = (),
    ) -> None:
        super().__init__()
        self.losses = check_losses(losses, SignalLoss)
        for loss in self.losses:
            loss.records_every_call = True
        self._losses: dict[str, SignalLoss] = {}
        self._updated_at = 0
        self.acpr_db = acpr_db if acpr_db is None else checks.acpr("acpr_db", acpr_db)
        self.papr_db, self.output_backoff_db = papr_db, output_backoff_db
        self.margin_db = checks.number("margin_db", margin_db, 0, 1)
        given = {name: getattr(self, name) for name in LIMITS}
        self.limits = {k: checks.number(k, v) for k, v in given.items() if v is not None}
        if not self.limits:
            raise ValueError(f"Expected at least one of {list(LIMITS)}. Received: none")
        self._recent = {name: collections.deque[float](maxlen=30) for name in self.limits}

    @property
    def measured(self) -> dict[str, float]:
        return {name: statistics.fmean(seen) for name, seen in self._recent.items() if seen}

    def aim(self, name: str) -> float:
        """The value in dB that the limit of this name is steered to now."""
        return self.limits[name] - self.margin_db

    def on_train_begin(self, logs: Any = None) -> None:
        self._losses = {name: self._find(name) for name in self.limits}
        for name, loss in self._losses.items():
            self._recent[name].clear()
            loss.measured.assign(NOT_MEASURED)
            if hasattr(loss, "target_db"):
                hinge_db = self.limits[name] - self.margin_db - self.hinge_below_aim_db
                loss.slack.assign(loss.target_db - hinge_db)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._updated_at = 0

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not self._losses:
            raise ValueError("Expected a call to `on_train_begin()` before the loop's first step.")
        if batch < self._updated_at:  # a loop has begun another epoch, and not said so
            self._updated_at = 0
        steps = batch + 1 - self._updated_at
        last = (self.params or {}).get("steps", batch + 1)  # a loop's epoch may end at any step
        if steps >= STEPS_PER_UPDATE or batch + 1 == last:
            self._updated_at = batch + 1
            self.update(self.model, steps, logs)  # on JAX, `self.model` fetches the variables

    def update(self, model: keras.Model, steps: int, logs: Any) -> None:
        """Moves each weight, `steps` after the last time."""
        for name, loss in self._losses.items():
            if (value := read(loss.measured)) == NOT_MEASURED:
                raise ValueError(
                    f"Expected the loop to have measured `{name}`. Call the model with "
                    "`training=True`, and make this callback before the step is traced."
                )
            value = 10 * math.log10(max(value, 1)) if name == "papr_db" else value
            if not math.isfinite(value):
                raise FloatingPointError(f"Training diverged: {name}={value}. Lower the rate.")
            self._recent[name].append(value)
            change = LIMITS[name][1] * (value - self.aim(name)) * read(loss.gate)
            change = min(steps, 50) * min(max(change, -LARGEST_CHANGE), LARGEST_CHANGE)
            loss.weight = min(max(loss.weight * math.exp(change), WEIGHT_RANGE[0]), WEIGHT_RANGE[1])

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if logs is not None:
            logs.update(self.measured)
            logs.update({f"{name[:-3]}_weight": x.weight for name, x in self._losses.items()})

    def on_train_end(self, logs: Any = None) -> None:
        for loss in self._losses.values():
            loss.slack.assign(0.0)
        self.report({k: v for k, v in self.measured.items() if v > self.limits[k]})

    def report(self, missed: dict[str, float]) -> None:
        """Tells the user of the limits that training ended above."""
        for name, value in missed.items():
            limit = f"{name}={self.limits[name]}"
            warnings.warn(f"Training ended at {value:.2f} dB, which misses {limit}.", stacklevel=1)

    def _find(self, name: str) -> SignalLoss:
        kind = LIMITS[name][0]
        found = [loss for loss in self.losses if isinstance(loss, kind)]
        in_model: list[SignalLoss] = penalty_losses(self.model, kind)
        found += [loss for loss in in_model if loss not in found]
        found = [loss for loss in found if not isinstance(loss, EmissionMaskLoss)]
        if len(found) != 1:
            raise ValueError(
                f"Expected one {kind.__name__} for the limit `{name}`, in a `SignalPenalty` layer "
                f"or a link's `penalties`, or in this callback's `losses`. Received: {len(found)}"
            )
        return found[0]
