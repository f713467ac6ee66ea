"""The private names that compiling, optimising, seeding and watching a metric need."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import keras
from keras.src.random import seed_generator
from keras.src.utils import rng_utils


class LowerIsBetter:
    """Tells `EarlyStopping` and `ModelCheckpoint` which way a metric improves."""

    _direction = "down"


def forget_loss(model: keras.Model) -> None:
    """Given `loss=None`, `compile` would keep the last loss."""
    model.loss = model._compile_loss = None


def variable_index(optimizer: keras.Optimizer, variable: Any) -> int:
    """The place of a variable among those that an optimiser was built for."""
    return optimizer._get_variable_index(variable)


class _KerasSeeds(random.Random):
    def seed(self, a: Any = None, version: int = 2) -> None:
        super().seed(a, version)
        random.seed(a, version)


@contextlib.contextmanager
def undisturbed_seeds() -> Iterator[None]:
    """Within this, Keras seeds its layers from a generator that no other thread draws from.

    It normally uses Python's global one, and so do the threads of a Dask worker.
    """
    seed_generator.python_random = rng_utils.random = _KerasSeeds()
    try:
        yield
    finally:
        seed_generator.python_random = rng_utils.random = random
