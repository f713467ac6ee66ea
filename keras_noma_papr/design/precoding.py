"""Tunes and trains a precoder for limits on the ACPR and on the users' EVM."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.design.trainer import cosine_rate, divide_steps, train
from keras_noma_papr.evaluation.limits import Limit, least_backoff
from keras_noma_papr.evaluation.precoding import PrecodingMeter
from keras_noma_papr.evaluation.roots import least_passing
from keras_noma_papr.evaluation.running import borrowed
from keras_noma_papr.layers import FITRA, LearnedPrecoder, NullSpaceClipping
from keras_noma_papr.layers.precoders.amplifier_aware import (
    EVM_SHARE,
    LEAST_EVM,
    MOST_LOSS_DB,
    AmplifierAware,
)
from keras_noma_papr.links import MIMOLink
from keras_noma_papr.losses import ACPRLoss, EVMLoss, OutputBackOffLoss
from keras_noma_papr.ops.iq import TINY
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.runs.run_folder import RunFolder

# The setting that a search tries for each classical precoder, and its values.
SETTINGS: dict[type, tuple[str, Sequence[float]]] = {
    NullSpaceClipping: ("clipping_ratio_db", (-3.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0)),
    FITRA: ("weight", (2e-3, 5e-3, 0.01, 0.016, 0.025, 0.04)),
}

# The search over the power loss: its steps, and how closely it ends.
LOSS_STEP_DB, LOSS_TOLERANCE_DB = 1.0, 0.02

STEPS_PER_EPOCH = 100

# In training, the hinge on the ACPR lies this far below the limit, so that it always acts.
BELOW_LIMIT_DB = 20.0

# A dB of power buys about 6 dB of ACPR, so it must cost more than that.
POWER_WEIGHT = 9.0


@dataclasses.dataclass(frozen=True)
class PrecodingLimits(Limit):
    """`value` is the ACPR of all antennas together."""

    evm: float

    def excess_db(self, meter: Any) -> float:
        found = meter.figures
        return max(found.acpr_db - self.value, float(to_db(found.evm**2 / self.evm**2 + TINY)))


@register
class PowerLossPenalty(OutputBackOffLoss):
    """Keeps a precoder from lowering its leakage by missing the gain that it was asked for."""

    tap = "array_gain"


def tune_precoder(
    link: MIMOLink,
    acpr_db: float = -45.0,
    evm: float = 0.08,
    *,
    num_examples: int | None = None,
    seed: int = 0,
) -> MIMOLink:
    """A copy of the link with the least power loss within the limits, on the same channel draws.

    It searches the back-off; with it the clipping ratio, or FITRA's weight; or the power loss of a
    precoder that knows the amplifiers.

    Args:
        acpr_db: That of all antennas together.
        evm: At the users. With imperfect CSI it includes their interference.
        num_examples: As in `evaluation.power_loss`.

    >>> link = design.tune_precoder(MIMOLink(ZeroForcing()), num_examples=50)
    >>> round(link.input_backoff_db)
    11
    """
    checks.instance("link", link, MIMOLink, "a MIMOLink")
    limits = PrecodingLimits(
        checks.acpr("acpr_db", acpr_db), checks.number("evm", evm, LEAST_EVM, 1)
    )
    measure = functools.partial(PrecodingMeter.of, num_examples=num_examples, seed=seed)
    search = _by_power_loss if isinstance(link.precoder, AmplifierAware) else _by_backoff
    if (found := search(link, limits, measure)) is None:
        raise ValueError(
            f"Expected limits that this link can meet. It misses acpr_db={acpr_db} or evm={evm} "
            "at every power. Interference from its precoder or its CSI may exceed that EVM."
        )
    return found


def _by_backoff(link: MIMOLink, limits: Limit, measure: Any) -> MIMOLink | None:
    name, values = SETTINGS.get(type(link.precoder), ("", ()))
    best, least_db = None, math.inf
    for precoder in [link.precoder.copy(**{name: value}) for value in values] or [link.precoder]:
        own = link.replace(precoder=precoder)
        own.compile(jit_compile=False)  # XLA would take longer than the short run itself
        meter = measure(own)
        if math.isfinite(backoff_db := least_backoff(meter, [limits])):
            own.back_off.level_db.assign(backoff_db)
            if meter.figures.power_loss_db < least_db:
                best, least_db = own, meter.figures.power_loss_db
    return best and best.replace()


def _by_power_loss(link: MIMOLink, limits: PrecodingLimits, measure: Any) -> MIMOLink | None:
    budget = min(link.precoder.evm, limits.evm)
    own = link.replace(precoder=link.precoder.copy(evm=budget))
    # Imperfect CSI adds an error that the precoder cannot see, so it must spend that much less.
    if (excess_power := measure(own).figures.evm ** 2 - (EVM_SHARE * limits.evm) ** 2) > 0:
        budget = max(budget**2 - excess_power, LEAST_EVM**2) ** 0.5
        own = link.replace(precoder=link.precoder.copy(evm=budget))

    def excess(loss_db: float) -> float:
        own.precoder.loss_db.assign(loss_db)  # normalisation and back-off cancel at any level
        return limits.excess_db(measure(own))

    with borrowed(own, 0):
        start_db, bounds = own.precoder.power_loss_db, (0, MOST_LOSS_DB)
        loss_db = least_passing(excess, start_db, LOSS_STEP_DB, bounds, LOSS_TOLERANCE_DB)
    if math.isinf(loss_db):
        return None
    return own.replace(precoder=own.precoder.copy(power_loss_db=loss_db))


def train_precoder(
    link: MIMOLink,
    acpr_db: float = -45.0,
    evm: float = 0.08,
    steps: int = 300,
    batch_size: int = 1,
    learning_rate: float = 0.01,
    *,
    num_examples: int | None = None,
    run: RunFolder | None = None,
    verbose: Any = 2,
) -> MIMOLink:
    """Trains a `LearnedPrecoder` to leak less within the EVM, and then tunes it to the limits.

    It trains at the precoder's own `power_loss_db`, which should be near the final one.

    Args:
        link: It is left as it is.
        acpr_db, evm, num_examples: As in `tune_precoder`.
        run, verbose: As in `train_to_specification`.
    """
    checks.instance("link", link, MIMOLink, "a MIMOLink")
    precoder = checks.instance("link.precoder", link.precoder, LearnedPrecoder, "a LearnedPrecoder")
    target_db = checks.acpr("acpr_db", acpr_db) - BELOW_LIMIT_DB
    penalties = [
        ACPRLoss(target_db=target_db, antenna_axes=()),
        EVMLoss(evm),
        PowerLossPenalty(precoder.power_loss_db + LOSS_TOLERANCE_DB, weight=POWER_WEIGHT),
    ]
    student = link.replace(precoder=precoder.copy(evm=evm), penalties=penalties, code=None)
    schedule = divide_steps(steps, STEPS_PER_EPOCH)
    rate = cosine_rate(learning_rate, math.prod(schedule), last_share=0.03)
    # A rare draw has a huge gradient, so each step is cut to the same length.
    student.compile(keras.optimizers.Adam(rate, global_clipnorm=1.0), loss=None, metrics=[])
    identity = [student.arguments(), precoder.knots.numpy().tolist()]
    train(
        student, *schedule, batch_size, run=run, name="precoder", identity=identity, verbose=verbose
    )
    trained = student.replace(penalties=link.penalties, code=link.code)
    return tune_precoder(trained, acpr_db, evm, num_examples=num_examples)
