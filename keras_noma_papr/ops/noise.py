"""Random draws that are fresh on every call and on every replica."""

import math
import sys

import keras
from keras import ops

from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.compilation import is_under_xla
from keras_noma_papr.ops.replicas import replica_id

__all__ = ["complex_normal"]

# XLA draws shorter rows one value at a time, so those are drawn as one long row.
SHORTEST_VECTOR_ROW = 16


class SeedGenerator(keras.random.SeedGenerator):
    """Replicas share a generator's state, so each adds its own number to the seed."""

    def next(self, ordered: bool = True) -> Tensor:
        seed, replica = super().next(ordered), replica_id()
        if isinstance(replica, int):
            return seed
        return seed + ops.cast(ops.stack([replica * 1_000_003, 0]), seed.dtype)


def complex_normal(shape: tuple[Tensor, ...], generator: SeedGenerator) -> Tensor:
    """Circular Gaussian samples of power 1, as `[*shape, 2]`.

    In float32 the tails end near 5.3 standard deviations, so error rates below 1e-7 read low.
    """
    if keras.backend.backend() != "tensorflow":
        return keras.random.normal((*shape, 2), stddev=0.5**0.5, dtype="float32", seed=generator)
    # JAX's method. On TensorFlow Keras's draw takes half as long again, and under XLA twenty times.
    seed = ops.cast(generator.next() % (2**31 - 1), "int32")
    algorithm = "threefry" if is_under_xla() else "philox"  # the faster one exists only in XLA
    is_long = shape and isinstance(shape[-1], int) and shape[-1] >= SHORTEST_VECTOR_ROW
    layout = (*shape, 2) if is_long else (2 * math.prod(shape),)
    draw = sys.modules["tensorflow"].random.stateless_uniform
    uniform = ops.cast(draw(layout, seed, None, None, "int32", alg=algorithm), "float32") * 2.0**-31
    below_one = 1 - 2.0**-23
    return ops.reshape(ops.erfinv(ops.clip(uniform, -below_one, below_one)), (*shape, 2))
