"""Imports the Sionna that fits the backend, and lets it draw from a Keras seed generator."""

import contextlib
import importlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

import keras

from keras_noma_papr.backend.random import SeedGenerator
from keras_noma_papr.backend.tensors import Tensor

# For each backend, Sionna's major version and what to install.
RELEASES = {"tensorflow": ("1", "sionna-no-rt>=1.2.2,<1.3"), "torch": ("2", "sionna-no-rt>=2.2")}

_GLOBAL_GENERATOR = threading.RLock()


def sionna_phy() -> Any:
    """The module `sionna.phy`. If it is missing or does not fit, an error says what to install."""
    backend = keras.backend.backend()
    if backend not in RELEASES:
        options = [f'{name} with `pip install "{line}"`' for name, (_, line) in RELEASES.items()]
        raise ImportError(
            f"Sionna does not run on {backend}. Set KERAS_BACKEND to {', or to '.join(options)}."
        )
    major, line = RELEASES[backend]
    advice = f'Keras on {backend} needs Sionna {major}: `pip install "{line}"`.'
    try:
        version = importlib.import_module("sionna").__version__
    except ImportError as error:
        raise ImportError(f"Sionna could not be imported. {advice}") from error
    if version.split(".")[0] != major:
        raise ImportError(f"Sionna {version} is installed, but {advice}")
    # Importing Sionna 2 reseeds PyTorch, which would undo `keras.utils.set_random_seed`.
    is_torch = backend == "torch"
    with sys.modules["torch"].random.fork_rng() if is_torch else contextlib.nullcontext():
        return importlib.import_module("sionna.phy")


@contextlib.contextmanager
def drawing_from(generator: SeedGenerator) -> Iterator[None]:
    """Within this, Sionna's draws follow `generator`. Its own stream is left where it was."""
    config = sys.modules["sionna.phy"].config
    with _GLOBAL_GENERATOR:
        if keras.backend.backend() == "torch":
            own = config.torch_rng()
            key, count = generator.next().tolist()
            state = own.get_state()
            own.manual_seed(hash((key, count)) % 2**32)
            try:
                yield
            finally:
                own.set_state(state)
        else:
            # `tf_rng` has no setter, and its state would be neither exported nor per replica.
            own = config._tf_rng
            config._tf_rng = _KerasDraws(generator)
            try:
                yield
            finally:
                config._tf_rng = own


class _KerasDraws:
    """As much of `tf.random.Generator` as Sionna's channels use."""

    def __init__(self, generator: SeedGenerator) -> None:
        self.generator = generator

    def uniform(self, shape: Any, minval: Tensor, maxval: Tensor, dtype: Any) -> Tensor:
        # Given the limits as tensors, Keras would add assertions that XLA warns about.
        return minval + (maxval - minval) * keras.random.uniform(shape, 0, 1, dtype, self.generator)

    def normal(
        self, shape: Any, mean: Tensor = 0.0, stddev: Tensor = 1.0, dtype: Any = "float32"
    ) -> Tensor:
        return mean + stddev * keras.random.normal(shape, 0, 1, dtype, self.generator)
