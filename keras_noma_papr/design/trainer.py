"""The one trainer: `fit` on fresh bits, in epochs that resume."""

import math
from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.random_bits import RandomBits
from keras_noma_papr.runs.run_folder import RunFolder


def divide_steps(steps: int, most_per_epoch: int) -> tuple[int, int]:
    """The fewest equal epochs that hold `steps`, and the steps in each."""
    epochs = math.ceil(checks.integer("steps", steps) / most_per_epoch)
    return epochs, math.ceil(steps / epochs)


def cosine_rate(peak: float, steps: int, last_share: float = 0.0, warmup: int = 0) -> Any:
    """A learning rate that rises for `warmup` steps, and then falls to `last_share` of its peak."""
    peak = checks.positive("learning_rate", peak)
    decay = keras.optimizers.schedules.CosineDecay
    if not warmup:
        return decay(peak, steps, last_share)
    return decay(0.0, steps, last_share, warmup_target=peak, warmup_steps=warmup)


def train(
    link: Link,
    epochs: int,
    steps_per_epoch: int,
    batch_size: int,
    *,
    run: RunFolder | None = None,
    name: str = "link",
    identity: Any = None,
    seed: int | None = None,
    **options: Any,
) -> None:
    """Fits a compiled link. With `run` it resumes, as in `RunFolder.fit`. Options go to `fit`."""
    bits = RandomBits(link, batch_size, steps_per_epoch, seed)
    if run is None:
        link.fit(bits, epochs=epochs, **options)
    else:
        identity = [identity or link.arguments(), link.optimizer, steps_per_epoch, batch_size]
        run.fit(name, link, bits, epochs=epochs, identity=identity, **options)
