"""Seeds and raw random bits."""

import math
import random
import sys
from typing import Any

import keras
from keras import ops

from keras_noma_papr.backend.compilation import is_under_xla
from keras_noma_papr.backend.replicas import replica_id
from keras_noma_papr.backend.tensors import Tensor, Trackable

# XLA draws shorter rows one value at a time, so those are drawn as one long row.
SHORTEST_VECTOR_ROW = 16

# A prime, so that no replica's seed is that of a neighbouring layer.
SEED_STEP_PER_REPLICA = 1_000_003


class SeedGenerator(keras.random.SeedGenerator, Trackable):
    """Replicas share a generator's state, so each adds its own number to the seed."""

    def next(self, ordered: bool = True) -> Tensor:
        seed = super().next(ordered)
        replica = replica_id()
        if isinstance(replica, int):
            return seed
        return seed + ops.cast(ops.stack([replica * SEED_STEP_PER_REPLICA, 0]), seed.dtype)


def random_integers(shape: tuple[Any, ...], generator: SeedGenerator) -> Tensor:
    """Uniform over all of int32, in a shape that reshapes to `shape`."""
    backend = keras.backend.backend()
    module = sys.modules[backend]
    if backend == "torch":
        return keras.random.randint(shape, -(2**31), 2**31, "int32", generator)
    if backend == "jax":
        return module.random.bits(generator.next(), shape, "uint32").view("int32")
    # On TensorFlow Keras's draw takes half as long again, and under XLA twenty times.
    seed = ops.cast(generator.next() % (2**31 - 1), "int32")
    algorithm = "threefry" if is_under_xla() else "philox"  # the faster one exists only in XLA
    is_long = len(shape) > 1 and isinstance(shape[-2], int) and shape[-2] >= SHORTEST_VECTOR_ROW
    layout = shape if is_long else (math.prod(shape),)
    return module.random.stateless_uniform(layout, seed, None, None, "int32", alg=algorithm)


def runtime_normal(shape: tuple[Any, ...]) -> Tensor:
    """Standard normal draws from the runtime's own generator: its seed cannot be a tensor."""
    if keras.backend.backend() != "tensorflow":
        raise ValueError(
            "Expected the TensorFlow backend, to export a random layer to LiteRT or ONNX. Save a "
            "`.keras` file, and export it from there."
        )
    seed = random.randrange(1, 2**24)  # without one, all draws in an ONNX file are the same
    draw = sys.modules["tensorflow"].raw_ops.RandomStandardNormal
    return draw(shape=shape, dtype="float32", seed=seed, seed2=seed)
