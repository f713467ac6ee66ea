import math
import warnings
from collections.abc import Sequence
from typing import Any, TypeVar

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.design.run_folder import RunFolder
from keras_noma_papr.design.specification import CHECK_BITS, Specification, Verdict
from keras_noma_papr.design.steering import Steering
from keras_noma_papr.evaluation.operating_point import backoff_for_acpr, snr_for_ber
from keras_noma_papr.evaluation.signal_quality import spectrum
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.links.random_bits import RandomBits
from keras_noma_papr.losses.acpr import ACPRLoss
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.losses.output_backoff import OutputBackOffLoss
from keras_noma_papr.losses.papr import PAPRLoss
from keras_noma_papr.optimizers.kronecker_whitening import KroneckerWhitening

__all__ = ["train_to_specification"]

L = TypeVar("L", bound=AmplifiedLink)

STEPS_PER_EPOCH = 1000
STEPS_PER_EXECUTION = 20
# Training starts this far below the back-off at which the untrained link meets the ACPR limit,
# and at least this far below a limit on the output back-off.
BELOW_UNTRAINED_DB, BELOW_OUTPUT_LIMIT_DB = 3.0, 1.6


def train_to_specification(
    link: L,
    specification: Specification,
    steps: int = 5000,
    batch_size: int = 32,
    learning_rate: float = 6e-3,
    *,
    refine: bool = False,
    run: RunFolder | None = None,
    check_bits: int = CHECK_BITS,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    verbose: Any = 2,
) -> tuple[L, Verdict]:
    """Finds the waveform and the back-off that need the least SNR within a specification.

    The loss is the bits' cross-entropy plus one penalty per limit, with adaptive multipliers. The
    back-off is learned, and the SNR follows the error rate. Afterwards the back-off is set to just
    meet the ACPR limit, and all limits are checked on fresh data. A miss gives a warning.

    Args:
        link: A link with a learned waveform. It is left as it is, and its back-off, SNR and
            penalties are not used.
        steps: Training steps, rounded up to whole epochs of at most 1,000.
        refine: The link already about meets the limits, so start at the back-off where it does.
        run: Keeps the progress, so that an interrupted call resumes.
        check_bits: The number of bits for setting the back-off, and again for the check.
        callbacks: More for `fit`, such as `AdaptiveUserWeights`.
        verbose: As in `fit`.

    Returns:
        A trained copy of `link`, at the SNR where it reaches the error rate, and the verdict.
    """
    checks.instance("link", link, AmplifiedLink, "an OFDMLink or a NOMALink")
    checks.instance("specification", specification, Specification, "a Specification")
    if not link.learned_layers():
        what = "a waveform with weights, such as LearnedWaveform()"
        raise ValueError(checks.expected("link.waveform", what, link.waveform))
    epochs = math.ceil(checks.integer("steps", steps) / STEPS_PER_EPOCH)
    bits = RandomBits(link, batch_size, math.ceil(steps / epochs))
    examples = math.ceil(checks.integer("check_bits", check_bits) / link.num_bits)
    optimizer = scheduled_optimizer(learning_rate, epochs * len(bits))

    student = link.replace(penalties=_penalties(specification, link), train_snr_db=None)
    steering = _start(student, specification, refine)
    student.back_off.level_db.trainable = True
    student.compile(optimizer, steps_per_execution=STEPS_PER_EXECUTION)
    options = {"epochs": epochs, "callbacks": [steering, *callbacks], "verbose": verbose}
    if run is None:
        student.fit(bits, **options)
    else:
        run.fit("refine" if refine else "design", student, bits, **options)

    designed = student.replace(penalties=())
    aim = specification.acpr_db - steering.margin_db
    if math.isfinite(backoff_db := backoff_for_acpr(designed, aim, num_examples=examples)):
        designed.input_backoff_db = backoff_db
    verdict = specification.check(designed, num_bits=check_bits)
    if math.isfinite(verdict.peak_snr_db):
        _set_snr(designed, verdict.peak_snr_db - 20 * math.log10(link.amplifier.saturation))
    if not verdict.is_met:
        warnings.warn(f"{verdict}. Train longer, or loosen {specification}.", stacklevel=2)
    return designed, verdict


def _penalties(specification: Specification, link: AmplifiedLink) -> list[SignalLoss]:
    weight = specification.ber  # near where the multipliers settle
    penalties: list[SignalLoss] = [ACPRLoss(target_db=specification.acpr_db, weight=2 * weight)]
    if specification.papr_db is not None:
        penalties.append(PAPRLoss(weight))
    if (limit := specification.output_backoff_db) is not None:
        penalties.append(OutputBackOffLoss(limit, link.amplifier.saturation, weight))
    return penalties


def _start(link: AmplifiedLink, specification: Specification, refine: bool) -> Steering:
    """Sets the back-off and the SNR from what the link does now, and steers on from there."""
    rough = {"num_examples": math.ceil(2**16 / link.num_bits)}
    backoff_db = backoff_for_acpr(link, specification.acpr_db, **rough)
    if math.isinf(backoff_db):
        what = "one that this amplifier meets at some back-off"
        raise ValueError(checks.expected("acpr_db", what, specification.acpr_db))
    link.input_backoff_db = backoff_db
    snr_db = snr_for_ber(link, 0.02, min_errors=200, progress=False)
    if math.isinf(snr_db):
        raise ValueError("Expected a link that carries data before training. Its BER is above 2%.")
    _set_snr(link, snr_db + 2)
    if refine:
        return Steering(specification, backoff_db, 0.0, snr_db)
    output_limit_db = specification.output_backoff_db or math.inf
    start_db = min(backoff_db - BELOW_UNTRAINED_DB, output_limit_db - BELOW_OUTPUT_LIMIT_DB)
    link.input_backoff_db = start_db
    gap_db = spectrum(link, **rough).acpr_db - specification.acpr_db
    return Steering(specification, start_db, gap_db / 2, snr_db)


def _set_snr(link: AmplifiedLink, snr_db: float) -> None:
    """Sets the first user's SNR; any others keep their distance."""
    link.snr_db = (np.array(link.snr_db) - np.max(link.snr_db) + snr_db).tolist()


def scheduled_optimizer(learning_rate: float, steps: int) -> keras.optimizers.Optimizer:
    peak, warmup = checks.positive("learning_rate", learning_rate), min(100, steps // 10)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup, 0.003, warmup_target=peak, warmup_steps=warmup
    )
    return KroneckerWhitening(schedule, global_clipnorm=0.2)
