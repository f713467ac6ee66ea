"""Finding a model's losses, and making a change to them count."""

from typing import Any, TypeVar

import keras

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import find_layers
from keras_noma_papr.layers.signal_penalty import SignalPenalty

T = TypeVar("T")


def check_losses(losses: Any, kind: type[T]) -> list[T]:
    """The `losses` argument of a callback: those that a loop of the user's own calls directly."""
    what = f"a list of instances of {kind.__name__}"
    return [checks.instance("losses", loss, kind, what) for loss in keras.tree.flatten(losses)]


def compiled_losses(model: keras.Model | None, kind: type[T]) -> list[T]:
    """The losses of this kind that were given to `compile`."""
    given = keras.tree.flatten(getattr(model, "loss", None))
    return [loss for loss in given if isinstance(loss, kind)]


def penalty_losses(model: keras.Layer | None, kind: type[T]) -> list[T]:
    """The losses of this kind in the model's `SignalPenalty` layers."""
    layers = find_layers(model, SignalPenalty) if isinstance(model, keras.Layer) else ()
    losses = (layer.loss for layer in layers)
    return [loss for loss in losses if isinstance(loss, kind)]


def refresh_compiled_losses(model: keras.Model) -> None:
    """Call after changing a variable of a loss given to `compile`: JAX froze it when tracing."""
    if keras.backend.backend() == "jax" and getattr(model, "compiled", False):
        model.make_train_function(force=True)
        model.make_test_function(force=True)
