"""Random draws that are fresh on every call and on every replica."""

import sys

import keras
from keras import ops

from keras_noma_papr.ops.backend import Tensor, replica_id

__all__ = ["complex_normal"]


class SeedGenerator(keras.random.SeedGenerator):
    """Replicas share a generator's state, so each adds its own number to the seed."""

    def next(self, ordered: bool = True) -> Tensor:
        seed, replica = super().next(ordered), replica_id()
        if isinstance(replica, int):
            return seed
        return seed + ops.cast(ops.stack([replica * 1_000_003, 0]), seed.dtype)


def complex_normal(shape: tuple[Tensor, ...], generator: SeedGenerator) -> Tensor:
    """Circular Gaussian samples of power 1, as `[*shape, 2]`.

    In float32 the tails end near 5.4 standard deviations, so error rates below 1e-7 read low.
    """
    tf = sys.modules["tensorflow"] if keras.backend.backend() == "tensorflow" else None
    if tf is None or tf.__internal__.get_enclosing_xla_context() is None:
        return keras.random.normal((*shape, 2), stddev=0.5**0.5, dtype="float32", seed=generator)
    # Under TensorFlow's XLA, Keras's draw is twenty times slower than this one, which is JAX's.
    seed = ops.cast(generator.next() % (2**31 - 1), "int32")
    words = tf.random.stateless_uniform((*shape, 2), seed, None, None, "int32", alg="threefry")
    below_one = 1 - 2.0**-24
    return ops.erfinv(ops.clip(ops.cast(words, "float32") * 2.0**-31, -below_one, below_one))
