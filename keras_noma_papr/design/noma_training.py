"""Training a NOMA link, freely or to a specification."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.callbacks.adaptive_user_weights import AdaptiveUserWeights
from keras_noma_papr.design.run_folder import RunFolder
from keras_noma_papr.evaluation.error_rate import error_rates
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.links.noma.link import NOMALink
from keras_noma_papr.links.random_bits import RandomBits

__all__ = ["NOMAReport", "noma_to_specification", "train_noma"]


def train_noma(
    link: NOMALink,
    steps: int = 3000,
    epochs: int = 20,
    batch_size: int = 3000,
    learning_rate: float = 0.02,
    run: RunFolder | None = None,
    name: str = "noma",
    **options: Any,
) -> NOMALink:
    """Fits `link` on fresh bits, with Adam and a cosine decay, and returns it.

    Args:
        steps: In all, divided over the epochs.
        run: If given, training resumes from its folder `name`.
        options: Passed on to `fit`, such as `callbacks` and `verbose`.
    """
    steps_per_epoch = -(-checks.integer("steps", steps) // checks.integer("epochs", epochs))
    rate = checks.positive("learning_rate", learning_rate)
    schedule = keras.optimizers.schedules.CosineDecay(rate, steps_per_epoch * epochs)
    link.compile(keras.optimizers.Adam(schedule))
    bits = RandomBits(link, batch_size, steps_per_epoch)
    if run is None:
        link.fit(bits, epochs=epochs, **options)
    else:
        run.fit(name, link, bits, epochs=epochs, **options)
    return link


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class NOMAReport(Result):
    """A design beside its specification, one row per user, measured afresh after training.

    Attributes:
        target: NaN where the user has none.
        error_rate: The worst message error rate at the ends and the middle of the user's range.
        error_rate_high: The high end of its 95% confidence interval.
        is_met: Whether `error_rate` meets every target.
    """

    lowest_snr_db: np.ndarray
    highest_snr_db: np.ndarray
    target: np.ndarray
    error_rate: np.ndarray
    error_rate_high: np.ndarray
    weight: np.ndarray
    is_met: bool


def noma_to_specification(
    bits_per_user: Sequence[int],
    num_symbols: int,
    snr_db: Sequence[float | tuple[float, float]],
    targets: Sequence[float | None] | None = None,
    fairness: str | None = None,
    link_options: dict[str, Any] | None = None,
    num_examples: int = 1_000_000,
    **options: Any,
) -> tuple[NOMALink, NOMAReport]:
    """Trains a link whose users meet their message error rates, or reports that they do not.

    Args:
        snr_db: For each user, best channel first, its SNR or its range `(low, high)`.
        targets: As in `AdaptiveUserWeights`.
        fairness: Likewise, instead of targets.
        link_options: More arguments of `NOMALink`, such as `fading` or `detector`.
        num_examples: The blocks that the report rests on, at each SNR.
        options: Passed on to `train_noma`.
    """
    callback = AdaptiveUserWeights(targets, fairness)
    users = checks.sequence("snr_db", snr_db, "one SNR or (low, high) per user")
    low, high = np.array([checks.interval("snr_db", x if np.ndim(x) else (x, x)) for x in users]).T
    width = max(high - low)
    settings = {"output": "messages", "train_snr_db": (low[0], low[0] + width) if width else None}
    link = NOMALink(bits_per_user, num_symbols, snr_db=low, **settings | (link_options or {}))
    if width:  # the weights must follow the errors at the low ends, not those over the range
        options.setdefault("validation_data", RandomBits(link, 3000, 50))
    train_noma(link, **options | {"callbacks": [*options.get("callbacks", []), callback]})

    # A user's errors depend on its own SNR alone, so each gets a point where all have that SNR.
    levels = np.linspace(low, high, 3 if width else 1)
    points = np.repeat(levels.reshape(-1, 1), len(low), axis=1)
    result = error_rates(link, points, num_examples, progress=bool(options.get("verbose", 1)))
    rates, highs = (
        np.einsum("luu->lu", values.reshape(-1, len(low), len(low))).max(axis=0)
        for values in (result.user_ser, result.user_ser_interval[..., 1])
    )
    wanted = np.array(callback.targets or [None] * len(low), float)
    weights = np.array(link.user_weights)
    return link, NOMAReport(low, high, wanted, rates, highs, weights, callback.meets(rates))
