"""Trains a learned waveform within limits."""

import dataclasses
import hashlib
import math
import warnings
from collections.abc import Sequence
from typing import Any, TypeVar

import keras

from keras_noma_papr import checks
from keras_noma_papr.design.rates import calibrate_logits, shannon_snr_db, sized_for
from keras_noma_papr.design.specification import CHECK_BITS, Specification
from keras_noma_papr.design.steering import Steering, cross_entropy_metrics
from keras_noma_papr.design.trainer import cosine_rate, divide_steps, train
from keras_noma_papr.evaluation.limits import (
    ACLRLimit,
    Limit,
    Meter,
    OutputBackOffLimit,
    backoff_for_acpr,
    least_backoff,
)
from keras_noma_papr.evaluation.operating_points import OperatingPoints
from keras_noma_papr.evaluation.signal_quality import spectrum
from keras_noma_papr.evaluation.snr_search import snr_for_ber
from keras_noma_papr.evaluation.streams import carrier_of
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.links import NOMAOFDMLink, OFDMLink
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.optimizers.kronecker_whitening import KroneckerWhitening
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.standards.nr import NRCarrier, check_carrier

L = TypeVar("L", bound=Link)

STEPS_PER_EPOCH = 1000
STEPS_PER_EXECUTION = 20
FINE_TUNING_BATCH_SIZE, FINE_TUNING_STEPS_PER_EPOCH = 16, 200
# Training starts this far below the back-off at which the untrained link meets the ACPR limit,
# and at least this far below a limit on the output back-off.
BELOW_UNTRAINED_DB, BELOW_OUTPUT_LIMIT_DB = 3.0, 1.6
# A nearly constant envelope meets the ACPR at any drive, but its receiver knows only one.
BELOW_TRAINED_DB = 1.0
# For a rate: how much further down it starts, its SNR above Shannon's, and its penalties' weight.
FURTHER_FOR_RATE_DB, ABOVE_SHANNON_DB, RATE_PENALTY = 2.0, 4.0, 0.005

# Further still for NOMA, whose untrained envelope is much less even than it can become.
FURTHER_FOR_NOMA_DB = 4.0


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
) -> tuple[L, OperatingPoints]:
    """Finds the waveform and the back-off that need the least SNR within a specification.

    The loss is the bits' cross-entropy plus one penalty per limit, with adaptive multipliers. The
    back-off is learned, and the SNR follows the error rate. Afterwards the back-off is set to just
    meet the ACPR limit, and all limits are checked on fresh data. A miss gives a warning.

    For a specification with a `rate`, the SNR follows the bit-wise mutual information instead, and
    the logits are calibrated at the end. The constellation and the number of symbols are chosen
    too, unless the link's `LearnedWaveform` has an `extension`. A NOMA link keeps its sizes and
    its logits' scale, and its `user_weights` adapt until all users have their rates at one SNR.

    Args:
        link: A link with a learned waveform. It is left as it is, and its back-off, SNR and
            penalties are not used. A code is left out in training, and counts in the verdict.
        steps: Training steps, rounded up to whole epochs of at most 1,000.
        refine: The link already about meets the limits, so start at the back-off where it does.
        run: Keeps the progress, so that an interrupted call resumes.
        check_bits: The number of bits for setting the back-off, and again for the check.
        callbacks: More for `fit`, such as `AdaptiveUserWeights`.
        verbose: As in `fit`.

    Returns:
        A trained copy of `link`, at the SNR where it reaches the error rate, and the verdict.
    """
    checks.instance("specification", specification, Specification, "a Specification")
    schedule = divide_steps(steps, STEPS_PER_EPOCH)
    examples = math.ceil(checks.integer("check_bits", check_bits) / link.num_bits)
    if specification.rate:
        link = sized_for(link, specification.rate, specification.acpr_db)
    weight = RATE_PENALTY if specification.rate else specification.ber
    student = student_of(link, specification.limits, weight)
    steering = start_steering(student, specification, refine)
    identity = [link.arguments(), dataclasses.asdict(specification), refine and _weights_of(link)]
    options = {"run": run, "name": "design", "identity": identity, "verbose": verbose}
    steer(student, schedule, batch_size, learning_rate, [steering, *callbacks], **options)

    designed = student.replace(penalties=(), code=link.code)
    aim = specification.acpr_db - steering.margin_db
    if math.isfinite(backoff_db := backoff_for_acpr(designed, aim, num_examples=examples)):
        designed.input_backoff_db = max(backoff_db, student.input_backoff_db - BELOW_TRAINED_DB)
    if specification.rate and isinstance(designed, OFDMLink):
        calibrate_logits(designed)
    verdict = specification.check(designed, num_bits=check_bits)
    if math.isfinite(verdict.snr_db):
        designed.snr_db = designed.channel.at_first_users(verdict.snr_db).tolist()
    if not verdict.is_met:
        warnings.warn(f"{verdict}. Train longer, or loosen {specification}.", stacklevel=2)
    return designed, verdict


def fine_tune_for_carrier(
    link: L,
    carrier: NRCarrier,
    amplifier: Amplifier | None = None,
    steps: int = 1000,
    learning_rate: float = 2e-3,
    *,
    run: RunFolder | None = None,
    name: str = "fine_tune",
    verbose: Any = 2,
) -> L:
    """Trains a learned link on, through another amplifier and for a carrier's ACLR limit.

    It trains at the link's own size, from the output back-off and the SNR that the link has now.
    A link without a slot stands for the carrier as a scale model.

    Args:
        link: A trained link, such as a preset. It is left as it is.
        amplifier: By default the link's own.
        run: Keeps the progress under `name`, so that an interrupted call resumes.

    Returns:
        A copy on its slot, or one that fills the carrier. `evaluation.conformance` finds its exact
        back-off.
    """
    limit = ACLRLimit(-check_carrier(carrier).aclr_limit_db, carrier)
    amplifier = amplifier or link.amplifier
    specification = Specification(limit.value)
    schedule = divide_steps(steps, FINE_TUNING_STEPS_PER_EPOCH)
    scale = 1 if link.slot else carrier.num_subcarriers / link.num_subcarriers
    spacing = (carrier_of(link, carrier) if link.slot else carrier).subcarrier_spacing * scale
    student = student_of(
        link, [limit], specification.ber, amplifier=amplifier, subcarrier_spacing=spacing
    )
    student.snr_db += to_db((amplifier.saturation / link.amplifier.saturation) ** 2)
    same_power = _LeastOutputBackOff(spectrum(link, 256).output_backoff_db)
    student.input_backoff_db = least_backoff(Meter(student, {"num_examples": 256}), [same_power])
    steering = Steering(specification, student.input_backoff_db, 0.0, student.snr_db)
    identity = [link.arguments(), _weights_of(link), carrier, amplifier]
    options = {"run": run, "name": name, "identity": identity, "verbose": verbose}
    steer(student, schedule, FINE_TUNING_BATCH_SIZE, learning_rate, [steering], **options)
    sizes = {key: getattr(carrier, key) for key in ("num_subcarriers", "subcarrier_spacing")}
    return student.replace(penalties=(), code=link.code, **{} if link.slot else sizes)


class _LeastOutputBackOff(OutputBackOffLimit):
    def excess_db(self, meter: Meter) -> float:
        return -super().excess_db(meter)


def student_of(link: L, limits: Sequence[Limit], weight: float, **changes: Any) -> L:
    """A copy to train, with a penalty for each limit. Their weights settle near the error rate."""
    checks.instance("link", link, OFDMLink | NOMAOFDMLink, "an OFDMLink or a NOMAOFDMLink")
    if not any(link.learned_parts().values()):
        what = "a waveform with weights, such as LearnedWaveform()"
        raise ValueError(checks.expected("link.waveform", what, link.waveform))
    penalties = [limit.penalty(weight) for limit in limits]
    student = link.replace(penalties=penalties, train_snr_db=None, code=None, **changes)
    is_shared = "amplifier" in changes and student.amplifier.trainable_weights
    return student.replace() if is_shared else student


def _weights_of(link: Link) -> str:
    """Tells two trained links apart in a run's folder."""
    return hashlib.sha256(b"".join(w.numpy().tobytes() for w in link.trainable_weights)).hexdigest()


def steer(
    student: Link,
    schedule: tuple[int, int],
    batch_size: int,
    peak: float,
    callbacks: list[Any],
    **options: Any,
) -> None:
    steps = math.prod(schedule)
    warmup = min(100, steps // 10)
    optimizer = KroneckerWhitening(
        cosine_rate(peak, steps - warmup, 0.003, warmup), global_clipnorm=0.2
    )
    student.back_off.level_db.trainable = True
    metrics = [*student.default_metrics(), *cross_entropy_metrics(student.layout)]
    student.compile(optimizer, metrics=metrics, steps_per_execution=STEPS_PER_EXECUTION)
    train(student, *schedule, batch_size, callbacks=callbacks, **options)


def start_steering(
    link: Link, specification: Specification, refine: bool, highest_start_db: float = math.inf
) -> Steering:
    """Sets the back-off and the SNR from what the link does now, and steers on from there."""
    rough = {"num_examples": math.ceil(2**16 / link.num_bits)}
    backoff_db = backoff_for_acpr(link, specification.acpr_db, **rough)
    if math.isinf(backoff_db):
        what = "one that this amplifier meets at some back-off"
        raise ValueError(checks.expected("acpr_db", what, specification.acpr_db))
    link.input_backoff_db = backoff_db
    if specification.rate:
        snr_db = shannon_snr_db(link, specification.rate) + ABOVE_SHANNON_DB
    else:
        snr_db = snr_for_ber(link, 0.02, min_errors=200, progress=False)
    if math.isinf(snr_db):
        raise ValueError("Expected a link that carries data before training. Its BER is above 2%.")
    link.snr_db = link.channel.at_first_users(snr_db + 2).tolist()
    if refine:
        return Steering(specification, backoff_db, 0.0, snr_db)
    output_limit_db = specification.output_backoff_db or math.inf
    below_db = BELOW_UNTRAINED_DB
    if specification.rate:
        below_db += FURTHER_FOR_RATE_DB + FURTHER_FOR_NOMA_DB * (len(link.receivers) > 1)
    start_db = min(backoff_db - below_db, output_limit_db - BELOW_OUTPUT_LIMIT_DB, highest_start_db)
    link.input_backoff_db = start_db
    gap_db = spectrum(link, **rough).acpr_db - specification.acpr_db
    return Steering(specification, start_db, gap_db / 2, snr_db)
