"""Trains a learned waveform for a handset's slot, on a small model of it."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.design.rates import calibrate_logits, sized_for
from keras_noma_papr.design.specification import Specification
from keras_noma_papr.design.trainer import divide_steps
from keras_noma_papr.design.training import (
    RATE_PENALTY,
    STEPS_PER_EPOCH,
    start_steering,
    steer,
    student_of,
)
from keras_noma_papr.evaluation.handset_power import power_reduction
from keras_noma_papr.evaluation.limits import ACLRLimit, InBandEmissionLimit
from keras_noma_papr.layers import Amplifier, RandomAmplifier, RayleighTaps
from keras_noma_papr.links import OFDMLink
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.standards import Slot
from keras_noma_papr.standards.emissions import HANDSET_POWER_DBM
from keras_noma_papr.standards.nr import EVM_LIMITS

MODEL_SUBCARRIERS = 72

# The mutual information that 5G's LDPC code needs, over the rate that it carries.
CODE_MARGIN = 1.1

# Training starts at saturation for QPSK, and this much below it for each further bit. Under AM/PM,
# an untrained waveform needs so much back-off that training would never find a constant envelope.
START_DB_PER_BIT = 2.0

# What the design decides. All else is as on the link that it was given.
KEPT = ("waveform", "bits_per_symbol", "input_backoff_db", "snr_db")


def train_for_slot(
    link: OFDMLink,
    rate: float,
    aclr_db: float | None = None,
    steps: int = 5000,
    batch_size: int = 32,
    learning_rate: float = 4e-3,
    *,
    other_amplifiers: Sequence[Amplifier] = (),
    drive_db: tuple[float, float] = (-0.5, 0.5),
    num_taps: int = 6,
    run: RunFolder | None = None,
    verbose: Any = 2,
) -> OFDMLink:
    """Finds the waveform that needs the least peak SNR in multipath, within a handset's limits.

    It trains on single symbols of 72 subcarriers that stand for the whole carrier, with the link's
    antennas and impairments. `evaluation.net_gain` measures the result in the real slot.

    Args:
        link: With a `LearnedWaveform`, a handset's `slot` and an amplifier without memory. It is
            left as it is. The constellation and the extension are chosen as for a `Specification`.
        rate: The throughput, in bits per channel use after prefixes and pilots, as in `link.rate`.
        aclr_db: By default the carrier's limit.
        steps, run, verbose: As in `train_to_specification`.
        other_amplifiers: Half of the training symbols draw one of these, in place of the link's.
        drive_db: The range of the drive around the learned one.
        num_taps: Of the `RayleighTaps` in training: about the delay spread times the bandwidth.

    Returns:
        A trained copy of `link`, at the least back-off that meets all of the handset's limits.
        If it has a code, that has the code rate which gives `rate`.
    """
    checks.instance("link", link, OFDMLink, "an OFDMLink")
    carrier = checks.instance("link.slot", link.slot, Slot, "a standards.Slot").carrier
    checks.one_of("the carrier's station", carrier.station, ["handset"])
    aclr_db = carrier.aclr_limit_db if aclr_db is None else checks.positive("aclr_db", aclr_db)
    schedule = divide_steps(steps, STEPS_PER_EPOCH)
    sized = sized_for(link.replace(code=None), rate, -aclr_db)
    shares = [max(1, len(other_amplifiers)), *[1] * len(other_amplifiers)]
    model = {
        "slot": None,
        "num_subcarriers": MODEL_SUBCARRIERS,
        "cyclic_prefix": checks.integer("num_taps", num_taps, 1, MODEL_SUBCARRIERS) - 1,
        "subcarrier_spacing": carrier.measurement_bandwidth / MODEL_SUBCARRIERS,
        "fading": RayleighTaps(num_taps, normalize=True),
        "amplifier": RandomAmplifier([link.amplifier, *other_amplifiers], drive_db, shares),
    }
    in_band = InBandEmissionLimit(HANDSET_POWER_DBM, EVM_LIMITS[min(sized.bits_per_symbol, 8)])
    student = student_of(sized, [ACLRLimit(-aclr_db, carrier), in_band], RATE_PENALTY, **model)
    share = min(CODE_MARGIN * rate / sized.rate, (1 + rate / sized.rate) / 2)
    goal = Specification(-aclr_db, rate=share * student.rate)
    steering = start_steering(
        student, goal, False, START_DB_PER_BIT * (student.bits_per_symbol - 2)
    )
    identity = [sized.arguments(), model, rate, aclr_db]
    options = {"run": run, "name": "slot_design", "identity": identity, "verbose": verbose}
    steer(student, schedule, batch_size, learning_rate, [steering], **options)
    calibrate_logits(student)

    own = {key: value for key, value in link.arguments().items() if key not in KEPT}
    if link.code is not None:
        own["code"] = dataclasses.replace(link.code, code_rate=rate / sized.rate)
    designed = student.replace(**own)
    backoff_db = power_reduction(designed, aclr_db=aclr_db).input_backoff_db
    if math.isinf(backoff_db):
        raise ValueError(checks.expected("aclr_db", "one that this slot meets", aclr_db))
    designed.input_backoff_db = backoff_db
    return designed
