"""Gives a new link its own copies of penalties and learned weights."""

from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.framed import Framed
from keras_noma_papr.losses.base import SignalLoss


def own_copy(loss: SignalLoss, front_end: Any) -> SignalLoss:
    """A copy of a penalty, with the link's framing and its amplifier's saturation."""
    checks.instance("penalties", loss, SignalLoss, "a list of losses such as PAPRLoss()")
    known = (
        {"saturation": front_end.amplifier.saturation} if "saturation" in loss.arguments() else {}
    )
    if isinstance(loss, Framed):
        return loss.copy_for(front_end.grid.framing, **known)
    return loss.from_config(loss.get_config() | known)


def carry_weights(
    name: str, sources: list[keras.Layer], targets: list[keras.Layer], is_same: bool, changes: Any
) -> None:
    """Copies a part's weights, unless its recipe changes and one of the two is classical."""
    are_both_learned = all(any(x.trainable_weights for x in side) for side in (sources, targets))
    if not (is_same or are_both_learned):
        return
    old, new = ([w for layer in side for w in layer.weights] for side in (sources, targets))
    if [w.shape for w in old] != [w.shape for w in new]:
        raise ValueError(
            f"Expected changes that the weights of `{name}` still fit; build a new link and train "
            f"it instead. Received: {changes}"
        )
    for source, target in zip(old, new, strict=True):
        target.assign(source.numpy())
