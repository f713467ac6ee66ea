"""A link against the limits of an NR carrier, on a continuous stream."""

import dataclasses
import math
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.limits import HIGHEST_BACKOFF_DB, ACLRLimit, Meter, least_backoff
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.running import borrowed
from keras_noma_papr.evaluation.stream_meter import StreamMeter
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards.nr import EVM_LIMITS, NRCarrier

SPECTRUM_BINS = 512


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Conformance(Result):
    """ACLR and EVM, each with its limit.

    Attributes:
        aclr_db: For the channel at each `offset` in hertz. It is NaN, and left out of the verdict,
            for a second adjacent channel that lies beyond the amplifier's sample rate.
        evm: A share: 0.08 is 8%. NaN where no standard receiver decodes the waveform.
        psd_db: At each `frequency` in hertz, relative to the carrier's mean density.
    """

    input_backoff_db: float
    output_backoff_db: float
    offset: np.ndarray
    aclr_db: np.ndarray
    aclr_limit_db: float
    evm: float
    evm_limit: float
    frequency: np.ndarray
    psd_db: np.ndarray

    @property
    def worst_aclr_db(self) -> float:
        return float(np.nanmin(self.aclr_db))

    @property
    def aclr_passes(self) -> bool:
        return self.worst_aclr_db >= self.aclr_limit_db

    @property
    def evm_passes(self) -> bool | None:
        """`None` where no standard receiver decodes the waveform."""
        return None if math.isnan(self.evm) else self.evm <= self.evm_limit

    def columns(self) -> dict[str, Any]:
        kept = {k: v for k, v in super().columns().items() if k not in ("frequency", "psd_db")}
        return kept | {"aclr_passes": self.aclr_passes, "evm_passes": self.evm_passes}

    def __repr__(self) -> str:
        word = {True: "pass", False: "FAIL", None: ""}
        unseen = ", first adjacent channels only" if np.isnan(self.aclr_db).any() else ""
        evm = f"{self.evm:.2%} (limit {self.evm_limit:.1%}): {word[self.evm_passes]}"
        return (
            f"{self.name or 'Stream'} at {self.output_backoff_db:.2f} dB output back-off\n"
            f"ACLR {self.worst_aclr_db:.2f} dB (limit {self.aclr_limit_db:g}{unseen}): "
            f"{word[self.aclr_passes]}\n"
            f"EVM {'not defined for this waveform' if self.evm_passes is None else evm}"
        )


def conformance(
    link: Link,
    carrier: NRCarrier,
    *,
    aclr_db: float | None = None,
    duration: float | None = None,
    window: float | None = None,
    seed: int = 0,
) -> Conformance:
    """ACLR and EVM behind the link's amplifier, with pass or fail. The link is left as it was.

    Args:
        aclr_db: Measure at the least back-off that gives this ACLR, in place of the link's own.
            If none does, both back-offs are `inf` and the figures are those at 40 dB.
        duration: The least number of seconds. By default 260,000 subcarriers of all symbols.
        window: As in `stream`.

    >>> carrier = standards.NRCarrier(20e6, 30e3)
    >>> result = conformance(OFDMLink(num_subcarriers=612, input_backoff_db=6), carrier)
    >>> round(result.worst_aclr_db), result.aclr_passes, result.evm_passes
    (32, False, True)
    """
    meter, backoff = StreamMeter(link, carrier, duration, window, seed), link.input_backoff_db
    if aclr_db is not None:
        limit = ACLRLimit(-checks.positive("aclr_db", aclr_db), carrier)
        backoff = least_backoff(Meter(link, stream=meter), [limit])
    with borrowed(link, seed):
        link.back_off.level_db.assign(min(backoff, HIGHEST_BACKOFF_DB) if aclr_db else backoff)
        reading = meter.read()
    evm, powers = meter.evm(reading.outputs), reading.powers
    shares, edges = np.histogram(meter.frequency, SPECTRUM_BINS, weights=powers / powers.sum())
    band_share = link.num_subcarriers / carrier.fft_size
    return Conformance(
        backoff,
        reading.output_backoff_db if math.isfinite(backoff) else math.inf,
        meter.offsets,
        reading.aclr_db,
        carrier.aclr_limit_db,
        evm,
        math.nan if math.isnan(evm) else EVM_LIMITS[link.bits_per_symbol],
        frequency=(edges[:-1] + edges[1:]) / 2,
        psd_db=to_db(shares * SPECTRUM_BINS * band_share + 1e-30),
    )
