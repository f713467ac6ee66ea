"""Whole-batch sums under `tf.distribute`."""

import sys
from typing import Any

import keras

from keras_noma_papr.backend.tensors import Tensor


def _replica_context() -> Any:
    # `keras.distribution` needs nothing here: its tensors span the whole batch.
    if keras.backend.backend() != "tensorflow":
        return None
    context = sys.modules["tensorflow"].distribute.get_replica_context()
    return context if context and context.num_replicas_in_sync > 1 else None


def replica_id() -> Tensor:
    """This replica's number under `tf.distribute`, and 0 elsewhere."""
    context = _replica_context()
    return context.replica_id_in_sync_group if context else 0


def num_replicas() -> int:
    context = _replica_context()
    return context.num_replicas_in_sync if context else 1


def sum_over_replicas(x: Tensor) -> Tensor:
    """The sum of `x` over all replicas under `tf.distribute`, and `x` elsewhere."""
    context = _replica_context()
    return context.all_reduce("SUM", x) if context else x
