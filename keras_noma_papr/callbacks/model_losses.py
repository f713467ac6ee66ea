"""Finding a model's losses, and making a change to them count."""

from typing import TypeVar

import keras

from keras_noma_papr.layers.base import find_layers
from keras_noma_papr.layers.signal_penalty import SignalPenalty

T = TypeVar("T")


def compiled_losses(model: keras.Model, kind: type[T]) -> list[T]:
    """The losses of this kind that were given to `compile`."""
    return [loss for loss in keras.tree.flatten(model.loss) if isinstance(loss, kind)]


def penalty_losses(model: keras.Model, kind: type[T]) -> list[T]:
    """The losses of this kind in the model's `SignalPenalty` layers."""
    losses = (layer.loss for layer in find_layers(model, SignalPenalty))
    return [loss for loss in losses if isinstance(loss, kind)]


def refresh_compiled_losses(model: keras.Model) -> None:
    """Call after changing a variable of a loss given to `compile`: JAX froze it when tracing."""
    if keras.backend.backend() == "jax":
        model.make_train_function(force=True)
        model.make_test_function(force=True)
