"""Runs many of `fit`'s steps in one call to TensorFlow's XLA, where no callback could tell."""

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import Any

import keras

from keras_noma_papr.backend.tensors import Tensor

# Starting a step and laying out its memory takes about as long as a small step runs.
GROUP_SIZE = 50
# Larger steps gain little, and a group of them would hold up the progress bar and an interrupt.
MAX_BITS_PER_STEP = 2**16

BATCH_HOOKS = ("on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end")


class GroupedSteps:
    """Stands in for a model's `train_function`.

    Keras's own `steps_per_execution` loops outside XLA, and so still starts each step anew.
    """

    def __init__(self, model: keras.Model) -> None:
        self.model, self.one_by_one, self.count = model, model.train_function, 1
        compiled = {"jit_compile": True, "reduce_retracing": True, "autograph": False}
        self.loop = sys.modules["tensorflow"].function(self._loop, **compiled)

    @contextlib.contextmanager
    def during_fit(self, arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Gives the arguments for a call to `fit`, which must run inside this context."""
        model, asked = self.model, self.model.steps_per_execution
        callbacks = keras.tree.flatten(arguments.get("callbacks") or [])
        self.count = asked if asked > 1 else _unnoticed_count(model.num_bits, arguments, callbacks)

        def restore(logs: Any = None) -> None:
            model.steps_per_execution = asked

        if self.count != asked:  # `fit` reads it once; `predict` in a callback must not see it
            model.steps_per_execution = self.count
            callbacks = [keras.callbacks.LambdaCallback(on_train_begin=restore), *callbacks]
            arguments = arguments | {"callbacks": callbacks}
        try:
            yield arguments
        finally:
            self.count = 1
            restore()

    def __call__(self, iterator: Iterator[Any]) -> dict[str, Tensor]:
        if self.count == 1:
            return self.one_by_one(iterator)
        logs = None
        for shapes, alike in itertools.groupby(itertools.islice(iterator, self.count), _shapes):
            while group := list(itertools.islice(alike, 1 if shapes is None else GROUP_SIZE)):
                logs = self.one_by_one(iter(group)) if shapes is None else self._run(group)
        if logs is None:
            raise StopIteration
        return logs

    def _run(self, group: list[Any]) -> dict[str, Tensor]:
        tf = sys.modules["tensorflow"]
        padded = group + group[-1:] * (GROUP_SIZE - len(group))  # a new length would compile anew
        stacked = tf.nest.map_structure(lambda *parts: tf.raw_ops.Pack(values=parts), *padded)
        return self.loop(stacked, tf.constant(len(group)))

    def _loop(self, stacked: Any, count: Tensor) -> dict[str, Tensor]:
        def step(index: Tensor, _: Tensor) -> Tensor:
            batch = keras.tree.map_structure(lambda x: x[index], stacked)
            self.model.distribute_strategy.run(self.model.train_step, (batch,))
            return count

        keras.ops.fori_loop(0, count, step, count)
        return self.model.get_metrics_result()


def _shapes(batch: Any) -> list[Any] | None:
    """`None` for a batch that cannot be stacked, such as one with `None` for its targets."""
    tf = sys.modules["tensorflow"]
    parts = tf.nest.flatten(batch)
    return [part.shape for part in parts] if all(isinstance(x, tf.Tensor) for x in parts) else None


def _unnoticed_count(num_bits: int, arguments: dict[str, Any], callbacks: list[Any]) -> int:
    data = arguments.get("x")
    batch_size = arguments.get("batch_size") or getattr(data, "batch_size", None) or 32
    would_overshoot = (arguments.get("steps_per_epoch") or 0) % GROUP_SIZE
    is_large = batch_size * num_bits > MAX_BITS_PER_STEP
    return 1 if would_overshoot or is_large or any(map(_follows_batches, callbacks)) else GROUP_SIZE


def _follows_batches(callback: Any) -> bool:
    if type(callback) in (keras.callbacks.ModelCheckpoint, keras.callbacks.BackupAndRestore):
        return callback.save_freq != "epoch"
    hooks = ((getattr(callback, name), name) for name in BATCH_HOOKS)
    base = keras.callbacks.Callback
    return any(getattr(hook, "__func__", hook) is not getattr(base, name) for hook, name in hooks)
