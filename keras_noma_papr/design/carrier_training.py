import functools
import math
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.design.run_folder import RunFolder
from keras_noma_papr.design.specification import Specification
from keras_noma_papr.design.steering import Steering
from keras_noma_papr.design.training import STEPS_PER_EXECUTION, scheduled_optimizer
from keras_noma_papr.evaluation.backoff_search import least_backoff
from keras_noma_papr.evaluation.signal_quality import spectrum
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.links.ofdm.link import OFDMLink
from keras_noma_papr.links.random_bits import RandomBits
from keras_noma_papr.losses.aclr import ACLRLoss
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards.nr import NRCarrier

__all__ = ["fine_tune_for_carrier"]

BATCH_SIZE, STEPS_PER_EPOCH = 16, 200


def fine_tune_for_carrier(
    link: OFDMLink,
    carrier: NRCarrier,
    amplifier: Amplifier | None = None,
    steps: int = 1000,
    learning_rate: float = 2e-3,
    *,
    run: RunFolder | None = None,
    name: str = "fine_tune",
    verbose: Any = 2,
) -> OFDMLink:
    """Trains a learned link on, through another amplifier and for a carrier's ACLR limit.

    It trains at the link's own size, as a scale model of the carrier, from the output back-off
    and the SNR that the link has now.

    Args:
        link: A trained link, such as a preset. It is left as it is.
        amplifier: By default the link's own.
        run: Keeps the progress under `name`, so that an interrupted call resumes.

    Returns:
        A copy that fills the carrier. `evaluation.conformance` finds its exact back-off.
    """
    if not checks.instance("link", link, OFDMLink, "an OFDMLink").learned_layers():
        raise ValueError(checks.expected("link.waveform", "one with weights", link.waveform))
    penalty, amplifier = ACLRLoss(carrier, weight=2e-3), amplifier or link.amplifier
    epochs = math.ceil(checks.integer("steps", steps) / STEPS_PER_EPOCH)
    bits = RandomBits(link, BATCH_SIZE, math.ceil(steps / epochs))
    optimizer = scheduled_optimizer(learning_rate, epochs * len(bits))
    spacing = carrier.subcarrier_spacing * carrier.num_subcarriers / link.num_subcarriers
    student = link.replace(
        amplifier=amplifier, subcarrier_spacing=spacing, penalties=[penalty], train_snr_db=None
    )
    student.snr_db += to_db((amplifier.saturation / link.amplifier.saturation) ** 2)
    output_backoff_db = spectrum(link, 256).output_backoff_db

    def excess(backoff_db: float) -> float:
        student.back_off.db = backoff_db
        return output_backoff_db - spectrum(student, 256).output_backoff_db

    student.input_backoff_db = start_db = least_backoff(excess, 0.01)
    steering = Steering(Specification(penalty.target_db), start_db, 0.0, student.snr_db)
    student.back_off.level_db.trainable = True
    student.compile(optimizer, steps_per_execution=STEPS_PER_EXECUTION)
    fit = student.fit if run is None else functools.partial(run.fit, name, student)
    fit(bits, epochs=epochs, callbacks=[steering], verbose=verbose)
    sizes = {key: getattr(carrier, key) for key in ("num_subcarriers", "subcarrier_spacing")}
    return student.replace(penalties=(), **sizes)
