"""Runs many training steps in one call to TensorFlow, where no callback could tell."""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras

from keras_noma_papr.ops.compilation import prefers_xla

# Starting a step from Python takes about a millisecond, which is as long as a small one runs.
STEPS_PER_EXECUTION = 50
# Larger steps gain nothing, and a group of them would hold up the progress bar and an interrupt.
MAX_BITS_PER_STEP = 2**16

BATCH_HOOKS = ("on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end")


@contextlib.contextmanager
def grouped_steps(model: keras.Model, num_bits: int, arguments: dict[str, Any]) -> Iterator[Any]:
    """Gives the arguments for a `fit` of `model`, which must run inside this context."""
    data, given = arguments.get("x"), keras.tree.flatten(arguments.get("callbacks") or [])
    batch_size = arguments.get("batch_size") or getattr(data, "batch_size", None) or 32
    if (
        not prefers_xla(model)
        or model.run_eagerly
        or model.steps_per_execution != 1
        or batch_size * num_bits > MAX_BITS_PER_STEP
        or (arguments.get("steps_per_epoch") or 0) % STEPS_PER_EXECUTION  # Keras would overshoot
        or any(map(_follows_batches, given))
    ):
        yield arguments
        return

    def set_steps(count: int) -> None:
        model.steps_per_execution = count

    # Between the calls it is 1 again, because a `predict` made for 1 would skip batches at more.
    switch = keras.callbacks.LambdaCallback(
        on_train_begin=lambda logs: set_steps(1),
        on_train_batch_begin=lambda batch, logs: set_steps(STEPS_PER_EXECUTION),
        on_train_batch_end=lambda batch, logs: set_steps(1),
    )
    set_steps(STEPS_PER_EXECUTION)
    try:
        yield arguments | {"callbacks": [switch, *given]}
    finally:
        set_steps(1)


def _follows_batches(callback: Any) -> bool:
    if type(callback) in (keras.callbacks.ModelCheckpoint, keras.callbacks.BackupAndRestore):
        return callback.save_freq != "epoch"
    hooks = ((getattr(callback, name), name) for name in BATCH_HOOKS)
    base = keras.callbacks.Callback
    return any(getattr(hook, "__func__", hook) is not getattr(base, name) for hook, name in hooks)
