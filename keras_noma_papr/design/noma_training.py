"""Training a NOMA link, freely or to a specification."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.callbacks.adaptive_user_weights import AdaptiveUserWeights
from keras_noma_papr.design.trainer import cosine_rate, train
from keras_noma_papr.evaluation.error_rate import error_rates
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.links.noma_link import NOMALink
from keras_noma_papr.links.noma_ofdm_link import NOMAOFDMLink
from keras_noma_papr.links.random_bits import RandomBits
from keras_noma_papr.links.replacing import carry_weights
from keras_noma_papr.receivers.detectors import ExactMAP
from keras_noma_papr.runs.run_folder import RunFolder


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

    In fading, an untrained detector would lead the codebook to a poor optimum. So if both learn,
    the codebook first trains against `ExactMAP()`, and then the detectors train on it.

    Args:
        steps: Divided over the epochs. In fading, each of the two stages takes so many.
        run: If given, training resumes from its folder `name`.
        options: Passed on to `fit`, such as `callbacks` and `verbose`.
    """

    def fit(own: NOMALink, stage: str) -> None:
        schedule = compile_for(own, steps, epochs, learning_rate)
        train(own, *schedule, batch_size, run=run, name=stage, **options)

    has_learned_detectors = any(own.trainable_weights for own in link.learned_parts()["detector"])
    if link.fading is None or not (has_learned_detectors and link.encoder.trainable_weights):
        fit(link, name)
        return link
    exact = link.replace(detector=ExactMAP())
    fit(exact, f"{name}_codebook")
    link.encoder.set_weights(exact.encoder.get_weights())
    link.user_weights = exact.user_weights
    link.encoder.trainable = False
    try:
        fit(link, name)
    finally:
        link.encoder.trainable = True
        link.compile()  # the optimiser knows only the detectors' weights
    return link


def compile_for(link: NOMALink, steps: int, epochs: int, learning_rate: float) -> tuple[int, int]:
    """Gives the link its optimiser, and returns the epochs and the steps in each."""
    each = -(-checks.integer("steps", steps) // checks.integer("epochs", epochs))
    link.compile(keras.optimizers.Adam(cosine_rate(learning_rate, each * epochs)))
    return epochs, each


def pretrain_users(link: NOMAOFDMLink, snr_db: Sequence[float], **options: Any) -> None:
    """Trains the constellation and the detectors of a joint link on a linear channel.

    That takes seconds, and lets the waveform's training start from a link that carries data, with
    weights that give all users the same error rate. The options go to `train_noma`.
    """
    checks.instance("link", link, NOMAOFDMLink, "a NOMAOFDMLink")
    linear = NOMALink(link.bits_per_user, link.num_symbols, link.constellation, ExactMAP(), snr_db)
    # One after the other: at a high SNR, an untrained detector can lead the codebook astray.
    if linear.trainable_weights:
        balance = [AdaptiveUserWeights(fairness="max_min")]
        train_noma(linear, name="constellation", callbacks=balance, **options)
    linear = linear.replace(detector=link.detector, train_snr_db=(snr_db[0] - 6, snr_db[0] + 3))
    linear.encoder.trainable = False
    if linear.trainable_weights:
        train_noma(linear, name="detectors", **options)
    for name, layers in linear.learned_parts().items():
        carry_weights(name, layers, link.learned_parts()[name], is_same=True, changes={})
    link.user_weights = linear.user_weights
    link.calibrate()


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
    settings: dict[str, Any] = {
        "output": "messages",
        "train_snr_db": (low[0], low[0] + width) if width else None,
    }
    link = NOMALink(bits_per_user, num_symbols, snr_db=low, **settings | (link_options or {}))
    if width:  # the weights must follow the errors at the low ends, not those over the range
        options.setdefault("validation_data", RandomBits(link, 3000, 50))
    train_noma(link, callbacks=[*options.pop("callbacks", []), callback], **options)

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
