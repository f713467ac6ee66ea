"""Lets a layer add callbacks to the `fit` that is training it."""

import dataclasses
import itertools
import sys
import traceback
from collections.abc import Iterator
from typing import Any

import keras

# Keras's own frames between `fit` and a layer's `metrics`, and room for a subclass's.
MAX_DEPTH = 12


@dataclasses.dataclass
class RunningFit:
    """A call to `fit`, seen through its local variables."""

    variables: dict[str, Any]

    @classmethod
    def find(cls) -> "RunningFit | None":
        """The `fit` that is collecting its layers' metrics to start an epoch, if there is one."""
        frames = [frame for frame, _ in itertools.islice(traceback.walk_stack(None), MAX_DEPTH)]
        for inner, outer in itertools.pairwise(frames):
            is_keras = outer.f_globals.get("__name__", "").startswith("keras.")
            if is_keras and (inner.f_code.co_name, outer.f_code.co_name) == (
                "reset_metrics",
                "fit",
            ):
                return cls(
                    {k: outer.f_locals[k] for k in ("self", "x", "callbacks", "epoch_iterator")}
                )
        return None

    @property
    def callbacks(self) -> list[keras.callbacks.Callback]:
        return self.variables["callbacks"].callbacks

    def has(self, kind: type) -> bool:
        return any(isinstance(callback, kind) for callback in self.callbacks)

    def add(self, callback: keras.callbacks.Callback, index: int) -> None:
        callback.set_model(self.variables["self"])
        joined = [*self.callbacks[:index], callback, *self.callbacks[index:]]
        self.variables["callbacks"].callbacks = joined

    def remove(self, callback: keras.callbacks.Callback) -> None:
        """For the end of training, since the user's own `CallbackList` may serve another `fit`."""
        self.variables["callbacks"].callbacks = [x for x in self.callbacks if x is not callback]

    @property
    def data(self) -> Any:
        """The training inputs as arrays, or as an iterable of batches."""
        x = self.variables["x"]
        if isinstance(x, Iterator) and keras.backend.backend() == "tensorflow":
            # A thread of `tf.data` reads ahead in the generator, and must stay its only reader.
            return self.variables["epoch_iterator"]._current_iterator or iter(())
        return x


def local_batch(batch: Any) -> Any:
    """One replica's share of a batch of a distributed dataset, and any other batch as it is."""
    if keras.backend.backend() != "tensorflow":
        return batch
    tf = sys.modules["tensorflow"]

    def first(part: Any) -> Any:
        return part.values[0] if isinstance(part, tf.distribute.DistributedValues) else part

    return tf.nest.map_structure(first, batch)
