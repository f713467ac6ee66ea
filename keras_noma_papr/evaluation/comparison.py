"""Waveforms side by side, and one waveform across its back-offs."""

from collections.abc import Mapping
from typing import Any

from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.evaluation.limits import ACLRLimit, ACPRLimit, Meter
from keras_noma_papr.evaluation.operating_points import OperatingPoints, goal_of, operating_point
from keras_noma_papr.evaluation.running import check_ofdm_link
from keras_noma_papr.evaluation.signal_quality import papr_ccdf
from keras_noma_papr.evaluation.stream_meter import StreamMeter
from keras_noma_papr.evaluation.streams import carrier_of
from keras_noma_papr.evaluation.theory import qam_ber
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.standards.nr import NRCarrier
from keras_noma_papr.waveforms.base import Waveform


def compare(
    links: Mapping[str, Link | Waveform],
    acpr_db: float | None = None,
    ber: float = 1e-3,
    *,
    rate: Any = None,
    papr_examples: int = 50_000,
    seed: int = 0,
    progress: bool = True,
) -> OperatingPoints:
    """Measures several waveforms alike, each at the back-off that just meets `acpr_db`.

    Args:
        links: Links by name. A bare waveform is put on the paper's link.
        acpr_db: With `None`, each link is measured at its own back-off.
        ber: The error rate for which to find the peak SNR. It is `inf` where there is a floor.
        rate: In place of `ber`, the bit-wise mutual information, as in `snr_for_rate`.
        papr_examples: The number of symbols for the PAPR, at least 1,000.

    >>> table = compare({"OFDM": PlainOFDM(), "spread": DFTSpread()}, -28.24, progress=False)
    >>> table.peak_snr_db.round().tolist()
    [16.0, 14.0]
    """
    checks.integer("papr_examples", papr_examples, 1000)
    chosen, rows = _named_links(links), []
    limits = None if acpr_db is None else [ACPRLimit(checks.acpr("acpr_db", acpr_db))]
    for link in tqdm(chosen.values(), unit=" waveforms", disable=not progress, leave=False):
        where = limits or link.input_backoff_db
        row = operating_point(Meter(link, {"seed": seed}), where, ber, rate, seed=seed)
        papr_db = papr_ccdf(link, papr_examples, seed=seed).at(1e-3)
        rows.append(row | {"papr_db": papr_db, "rate": link.rate})
    needs = tuple(" ".join(link.needs) for link in chosen.values())
    return OperatingPoints.from_rows(
        rows, waveform=tuple(chosen), needs=needs, **goal_of(ber, rate)
    )


def compare_streams(
    links: Mapping[str, Link],
    carrier: NRCarrier,
    aclr_db: float | None = None,
    ber: float = 1e-3,
    *,
    duration: float | None = None,
    min_errors: int = 4000,
    seed: int = 0,
    progress: bool = True,
) -> OperatingPoints:
    """`compare` for a carrier: each link at the back-off that just meets `aclr_db`.

    The error rate is the link's own at that back-off, since the overlaps stay inside the prefix.
    The table has the measured ACLR. Only that is limited; `power_reduction` applies all limits.

    Args:
        aclr_db: By default the carrier's limit.
        min_errors: As in `snr_for_ber`.
        duration: As in `conformance`.
    """
    chosen, rows = _named_links(links), []
    for link in chosen.values():
        carrier_of(link, carrier)
    aclr_db = carrier.aclr_limit_db if aclr_db is None else checks.positive("aclr_db", aclr_db)
    for link in tqdm(chosen.values(), unit=" waveforms", disable=not progress, leave=False):
        meter = Meter(link, stream=StreamMeter(link, carrier, duration, None, seed))
        limits = [ACLRLimit(-aclr_db, carrier)]
        rows.append(operating_point(meter, limits, ber, min_errors=min_errors, seed=seed))
    return OperatingPoints.from_rows(rows, waveform=tuple(chosen), ber=ber)


def backoff_sweep(
    link: Link, input_backoff_db: Any, ber: float = 1e-3, *, seed: int = 0, progress: bool = True
) -> OperatingPoints:
    """Output back-off, ACPR, peak SNR and total degradation at each input back-off."""
    from scipy.optimize import brentq

    values = checks.sequence("input_backoff_db", input_backoff_db, "a list of back-offs")
    backoffs = [checks.number("input_backoff_db", value) for value in values]
    rows = []
    size = check_ofdm_link(link).bits_per_symbol
    ideal_db = brentq(lambda snr_db: qam_ber(snr_db, size) - ber, -40, 60)
    for backoff_db in tqdm(backoffs, unit=" back-offs", disable=not progress, leave=False):
        row = operating_point(Meter(link, {"seed": seed}), backoff_db, ber, seed=seed)
        rows.append(row | {"total_degradation_db": row["peak_snr_db"] - ideal_db})
    return OperatingPoints.from_rows(rows, ber=ber, needs=link.needs)


def _named_links(links: Any) -> dict[str, Link]:
    checks.sequence("links", checks.instance("links", links, Mapping, "a dict of links"), "filled")
    return {
        str(name): check_ofdm_link(OFDMLink(own) if isinstance(own, Waveform) else own)
        for name, own in links.items()
    }
