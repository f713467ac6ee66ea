"""What a link must meet, and whether it does."""

import dataclasses
import math
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.limits import ACPRLimit, Limit, Meter, OutputBackOffLimit, PAPRLimit
from keras_noma_papr.evaluation.operating_points import OperatingPoints, goal_of, operating_point
from keras_noma_papr.links.link import Link

# Fixes an ACPR of -45 dB within about 0.03 dB.
CHECK_BITS = 2**22


@dataclasses.dataclass(frozen=True)
class Specification:
    """Upper limits for a link, within which it should need the least peak SNR for its goal.

    Args:
        acpr_db: The ACPR behind the amplifier.
        papr_db: The mean of the symbols' linear PAPR before the amplifier, if it is limited.
        output_backoff_db: The output back-off, if it is limited.
        ber: The bit error rate to design for, without a code.
        rate: In its place, the bit-wise mutual information in bits per channel use. That is the
            information rate of the link with a good code. For NOMA, give one for each user.

    >>> Specification(acpr_db=-45).check(OFDMLink(input_backoff_db=6), num_bits=10_000).missed
    ('acpr_db',)
    """

    acpr_db: float = -45.0
    papr_db: float | None = None
    output_backoff_db: float | None = None
    ber: float = 1e-3
    rate: Any = None

    def __post_init__(self) -> None:
        checks.acpr("acpr_db", self.acpr_db)
        checks.number("ber", self.ber, 1e-6, 0.1)
        for name in ("papr_db", "output_backoff_db"):
            checks.optional_positive(name, getattr(self, name))
        if np.ndim(self.rate):
            object.__setattr__(self, "rate", tuple(checks.positive("rate", x) for x in self.rate))
        else:
            checks.optional_positive("rate", self.rate)

    @property
    def limits(self) -> list[Limit]:
        """The limits that are set."""
        kinds = ACPRLimit, PAPRLimit, OutputBackOffLimit
        values = ((kind, getattr(self, kind.name)) for kind in kinds)
        return [kind(value) for kind, value in values if value is not None]

    def check(self, link: Link, seed: int = 1, num_bits: int = CHECK_BITS) -> OperatingPoints:
        """The verdict on `link` at its own back-off. It misses a goal that it never reaches."""
        examples = math.ceil(checks.integer("num_bits", num_bits) / link.uncoded.layout.num_bits)
        meter = Meter(link, {"num_examples": examples, "seed": seed})
        figures: dict[str, Any] = operating_point(
            meter, link.input_backoff_db, self.ber, self.rate, seed=seed
        )
        missed = [limit.name for limit in self.limits if limit.excess_db(meter) > 0]
        missed += ["rate" if self.rate else "ber"] * math.isinf(figures["snr_db"])
        return OperatingPoints(
            **figures,
            papr_db=meter.mean_papr_db,
            missed=tuple(missed),
            **goal_of(self.ber, self.rate),
        )
