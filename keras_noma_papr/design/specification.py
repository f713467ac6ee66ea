"""What a link must meet, and whether it does."""

import dataclasses
import math
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.operating_point import snr_for_ber
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.signal_quality import spectrum
from keras_noma_papr.evaluation.signal_source import SignalSource
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.ops.power import papr

__all__ = ["Specification", "Verdict"]

# Fixes an ACPR of -45 dB within about 0.03 dB.
CHECK_BITS = 2**22


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Verdict(Result):
    """A link's figures on fresh data. `missed` names the limits that they exceed."""

    input_backoff_db: float
    output_backoff_db: float
    acpr_db: float
    papr_db: float
    peak_snr_db: float
    ber: float
    missed: tuple[str, ...]

    @property
    def is_met(self) -> bool:
        return not self.missed

    def columns(self) -> dict[str, Any]:
        return super().columns() | {"missed": " ".join(self.missed)}

    def __repr__(self) -> str:
        outcome = f"MISSED {', '.join(self.missed)}" if self.missed else "Met"
        return (
            f"{outcome}: ACPR {self.acpr_db:.2f} dB, back-off {self.input_backoff_db:.2f} dB in "
            f"and {self.output_backoff_db:.2f} dB out, mean PAPR {self.papr_db:.2f} dB, "
            f"BER {self.ber:g} at a peak SNR of {self.peak_snr_db:.2f} dB"
        )


@dataclasses.dataclass(frozen=True)
class Specification:
    """Upper limits for a link, within which it should need the least peak SNR for `ber`.

    Args:
        acpr_db: The ACPR behind the amplifier.
        papr_db: The mean of the symbols' linear PAPR before the amplifier, if it is limited.
        output_backoff_db: The output back-off, if it is limited.
        ber: The bit error rate to design for.

    >>> Specification(acpr_db=-45).check(OFDMLink(input_backoff_db=6), num_bits=10_000).missed
    ('acpr_db',)
    """

    acpr_db: float = -45.0
    papr_db: float | None = None
    output_backoff_db: float | None = None
    ber: float = 1e-3

    def __post_init__(self) -> None:
        checks.acpr("acpr_db", self.acpr_db)
        checks.number("ber", self.ber, 1e-6, 0.1)
        for name in ("papr_db", "output_backoff_db"):
            if getattr(self, name) is not None:
                checks.positive(name, getattr(self, name))

    @property
    def limits(self) -> dict[str, float]:
        """The limits that are set, by name."""
        return {k: v for k, v in dataclasses.asdict(self).items() if k != "ber" and v is not None}

    def check(self, link: AmplifiedLink, seed: int = 1, num_bits: int = CHECK_BITS) -> Verdict:
        """Measures `link` at its own back-off. One that never reaches `ber` misses that too."""
        examples = -(-checks.integer("num_bits", num_bits) // link.num_bits)
        measured = spectrum(link, examples, seed=seed)
        peaks = SignalSource(link, "transmitter").measure(papr, -(-examples // 8), seed)
        snr_db = snr_for_ber(link, self.ber, seed=seed, progress=False)
        figures: dict[str, Any] = {
            "output_backoff_db": measured.output_backoff_db,
            "acpr_db": measured.acpr_db,
            "papr_db": 10 * math.log10(np.concatenate(list(peaks)).mean()),
            "peak_snr_db": snr_db + 20 * math.log10(link.amplifier.saturation),
        }
        missed = [name for name, limit in self.limits.items() if not figures[name] <= limit]
        missed += [] if snr_db < math.inf else ["ber"]
        return Verdict(link.input_backoff_db, **figures, ber=self.ber, missed=tuple(missed))
