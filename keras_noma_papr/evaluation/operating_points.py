"""What a link achieves at one back-off: the one result of comparisons, sweeps and designs."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.limits import Limit, Meter, least_backoff
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.running import borrowed
from keras_noma_papr.evaluation.snr_search import snr_for_ber, snr_for_rate
from keras_noma_papr.ops.units import to_db

# One number, an array with a row for each point, or `None` for what was not measured.
Column = Any


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OperatingPoints(Result):
    """One link at one back-off, or a table with a row for each waveform or back-off.

    Attributes:
        papr_db: The PAPR that one symbol in a thousand exceeds; in a verdict, the mean PAPR.
        evm: As in `Conformance`.
        snr_db: The link's `snr_db` at which the error rate is `ber`, or the bit-wise mutual
            information is `information_rate`; `inf` if it never is.
        peak_snr_db: The same, as the amplifier's saturated power over the noise power.
        total_degradation_db: `peak_snr_db` less what the link's QAM needs in white noise alone.
            That is the output back-off plus the SNR lost to distortion.
        rate: Bits per channel use, after side information, reserved tones and the prefix.
        needs: What each receiver was given beyond its own samples.
        missed: In a verdict, the names of the limits that are exceeded.
    """

    waveform: tuple[str, ...] | None = None
    input_backoff_db: Column
    output_backoff_db: Column
    acpr_db: Column = None
    aclr_db: Column = None
    evm: Column = None
    papr_db: Column = None
    snr_db: Column = None
    peak_snr_db: Column
    total_degradation_db: Column = None
    ber: float | None
    information_rate: float | tuple[float, ...] | None = None
    rate: Column = None
    needs: tuple[str, ...] | None = None
    missed: tuple[str, ...] | None = None

    format_1_kinds = ("BackOffSweep", "Comparison", "StreamComparison", "Verdict")

    @classmethod
    def from_rows(cls, rows: Sequence[dict[str, float]], **shared: Any) -> Self:
        columns: dict[str, Any] = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        return cls(**columns, **shared)

    @property
    def is_met(self) -> bool:
        return not self.missed

    def columns(self) -> dict[str, Any]:
        columns = super().columns()
        for key in ("missed",) if self.waveform else ("missed", "needs"):  # they span all rows
            if key in columns:
                columns[key] = " ".join(columns[key])
        if isinstance(self.information_rate, tuple):  # one for each user, and not for each row
            columns["information_rate"] = ", ".join(map(str, self.information_rate))
        if np.array_equal(self.snr_db, self.peak_snr_db):
            del columns["snr_db"]
        return columns

    def __getitem__(self, waveform: str) -> dict[str, Any]:
        """One waveform's figures by column."""
        names = self.waveform or ()
        row = names.index(checks.one_of("waveform", waveform, names))
        return {key: v[row] if np.ndim(v) else v for key, v in self.columns().items()}

    def __repr__(self) -> str:
        if self.missed is None:
            return super().__repr__()
        goal = f"BER {self.ber:g}" if self.ber else f"a rate of {self.information_rate}"
        outcome = f"MISSED {', '.join(self.missed)}" if self.missed else "Met"
        return (
            f"{outcome}: ACPR {self.acpr_db:.2f} dB, back-off {self.input_backoff_db:.2f} dB in "
            f"and {self.output_backoff_db:.2f} dB out, mean PAPR {self.papr_db:.2f} dB, "
            f"{goal} at a peak SNR of {self.peak_snr_db:.2f} dB"
        )


def goal_of(ber: float, rate: Any) -> dict[str, Any]:
    """The fields that say what the SNRs are for."""
    rate = tuple(rate) if np.ndim(rate) else rate
    return {"ber": ber if rate is None else None, "information_rate": rate}


def operating_point(
    meter: Meter,
    where: float | Sequence[Limit],
    ber: float,
    rate: Any = None,
    **options: Any,
) -> dict[str, float]:
    """The figures at an input back-off, or at the least one that meets some limits.

    Where none does, the back-offs and the SNRs are `inf`. The options go to `snr_for_ber`, or
    with an information `rate` to `snr_for_rate`.
    """
    link = meter.link
    backoff_db = least_backoff(meter, where) if isinstance(where, Sequence) else where
    output_db, snr_db = math.inf, math.inf
    quality = dict.fromkeys(["aclr_db", "evm"] if meter.stream else ["acpr_db"], math.nan)
    if math.isfinite(backoff_db):
        with borrowed(link, 0):
            link.input_backoff_db = backoff_db
            output_db = meter.output_backoff_db
            if meter.stream:
                quality = {"aclr_db": np.nanmin(meter.reading.aclr_db), "evm": meter.reading.evm}
            else:
                quality = {"acpr_db": meter.spectrum.acpr_db}
            if rate is None:
                snr_db = snr_for_ber(link, ber, progress=False, **options)
            else:
                snr_db = snr_for_rate(link, rate, **options)
    return {
        "input_backoff_db": backoff_db,
        "output_backoff_db": output_db,
        **quality,
        "snr_db": snr_db,
        "peak_snr_db": snr_db + float(to_db(link.amplifier.saturation**2)),
    }
