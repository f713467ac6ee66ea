"""Random draws that are fresh on every call and on every replica."""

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
    """Circular Gaussian samples of power 1, as `[*shape, 2]`."""
    return keras.random.normal((*shape, 2), stddev=0.5**0.5, dtype="float32", seed=generator)
