from collections.abc import Sequence
from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.callbacks.model_losses import (
    check_losses,
    compiled_losses,
    penalty_losses,
    refresh_compiled_losses,
)
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.losses.base import SignalLoss


@register
class GradualLossScheduler(Configurable, keras.callbacks.Callback):
    """Trains for reconstruction first, and then turns on the PAPR and ACPR losses.

    This is the gradual loss learning of Huleihel et al., section III-C. It finds the losses in
    `SignalPenalty` layers, in links and in `compile`. The weights depend on the epoch alone, so a
    resumed `fit` continues the schedule. They are fully on again when `fit` ends.

    Args:
        start_epoch: The first epoch, counted from 0, in which the weights are above 0.
        ramp_epochs: The number of epochs over which they rise in equal steps. They are full in
            the last of these, and at once with 0 or 1.
        losses: Those that a training loop of your own calls directly.

    >>> [GradualLossScheduler(start_epoch=2, ramp_epochs=2).share(epoch) for epoch in range(5)]
    [0.0, 0.0, 0.5, 1.0, 1.0]
    """

    def __init__(
        self, start_epoch: int, ramp_epochs: int = 0, losses: Sequence[SignalLoss] = ()
    ) -> None:
        super().__init__()
        self.losses = check_losses(losses, SignalLoss)
        self.start_epoch = checks.integer("start_epoch", start_epoch, 0)
        self.ramp_epochs = checks.integer("ramp_epochs", ramp_epochs, 0)

    def share(self, epoch: int) -> float:
        """The share of each weight that applies in this epoch."""
        return min(1.0, max(0.0, (epoch + 1 - self.start_epoch) / max(1, self.ramp_epochs)))

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._apply(self.share(epoch))

    def on_train_end(self, logs: Any = None) -> None:
        self._apply(1.0)

    def _apply(self, share: float) -> None:
        compiled = compiled_losses(self.model, SignalLoss)
        found = self.losses + compiled + penalty_losses(self.model, SignalLoss)
        losses = [loss for loss in found if loss.tap != "symbol_error"]
        if not losses:
            raise ValueError(
                "Expected a PAPRLoss or an ACPRLoss for GradualLossScheduler to schedule. Add one "
                "with `SignalPenalty`, in a link's `penalties` or in `compile`, or give it to this "
                "callback as `losses`. Received: none"
            )
        is_change = any(abs(float(loss.gate.numpy()) - share) > 1e-6 for loss in compiled)
        for loss in losses:
            loss.gate.assign(share)
        if is_change:
            refresh_compiled_losses(self.model)
