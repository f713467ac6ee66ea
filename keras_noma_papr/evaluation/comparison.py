"""Waveforms side by side, and one waveform across its back-offs."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.evaluation.operating_point import backoff_for_acpr, snr_for_ber
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.running import borrowed
from keras_noma_papr.evaluation.signal_quality import papr_ccdf, spectrum
from keras_noma_papr.evaluation.theory import qam_ber
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.links.ofdm.link import OFDMLink
from keras_noma_papr.links.waveforms.base import Waveform
from keras_noma_papr.ops.units import to_db

__all__ = ["BackOffSweep", "Comparison", "backoff_sweep", "compare"]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """One row per waveform.

    Attributes:
        papr_db: The PAPR that one symbol in a thousand exceeds.
        peak_snr_db: Saturated power over noise power at which the error rate is `ber`.
        rate: Bits per channel use, after side information, reserved tones and the prefix.
        needs: What each receiver was given beyond its own samples.
    """

    waveform: tuple[str, ...]
    input_backoff_db: np.ndarray
    output_backoff_db: np.ndarray
    acpr_db: np.ndarray
    papr_db: np.ndarray
    peak_snr_db: np.ndarray
    ber: float
    rate: np.ndarray
    needs: tuple[str, ...]

    def __getitem__(self, waveform: str) -> dict[str, Any]:
        """One waveform's figures by column."""
        row = self.waveform.index(checks.one_of("waveform", waveform, self.waveform))
        return {key: v[row] if np.ndim(v) else v for key, v in self.columns().items()}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class BackOffSweep(Result):
    """One row per input back-off.

    Attributes:
        peak_snr_db: Saturated power over noise power at which the error rate is `ber`.
        total_degradation_db: `peak_snr_db` less what the link's QAM needs in white noise alone.
            That is the output back-off plus the SNR lost to distortion.
    """

    input_backoff_db: np.ndarray
    output_backoff_db: np.ndarray
    acpr_db: np.ndarray
    peak_snr_db: np.ndarray
    total_degradation_db: np.ndarray
    ber: float
    needs: tuple[str, ...]

    def columns(self) -> dict[str, Any]:
        return super().columns() | {"needs": " ".join(self.needs)}


def compare(
    links: Mapping[str, AmplifiedLink | Waveform],
    acpr_db: float | None = None,
    ber: float = 1e-3,
    *,
    papr_examples: int = 50_000,
    seed: int = 0,
    progress: bool = True,
) -> Comparison:
    """Measures several waveforms alike, each at the back-off that just meets `acpr_db`.

    Args:
        links: Links by name. A bare waveform is put on the paper's link.
        acpr_db: With `None`, each link is measured at its own back-off.
        ber: The error rate for which to find the peak SNR. It is `inf` where there is a floor.
        papr_examples: The number of symbols for the PAPR, at least 1,000.

    >>> table = compare({"OFDM": PlainOFDM(), "spread": DFTSpread()}, -28.24, progress=False)
    >>> table.peak_snr_db.round().tolist()
    [16.0, 14.0]
    """
    checks.sequence("links", checks.instance("links", links, Mapping, "a dict of links"), "filled")
    checks.integer("papr_examples", papr_examples, 1000)
    chosen = [_checked(OFDMLink(x) if isinstance(x, Waveform) else x) for x in links.values()]
    rows = []
    for link in tqdm(chosen, unit=" waveforms", disable=not progress, leave=False):
        own = link.input_backoff_db
        backoff = own if acpr_db is None else backoff_for_acpr(link, acpr_db, seed=seed)
        output_backoff, acpr, peak_snr = _measure_at(link, backoff, ber, seed)
        papr = papr_ccdf(link, papr_examples, seed=seed).at(1e-3)
        rows.append((backoff, output_backoff, acpr, papr, peak_snr))
    backoffs, output_backoffs, acprs, paprs, peak_snrs = np.array(rows).T
    rates, needs = np.array([x.rate for x in chosen]), tuple(" ".join(x.needs) for x in chosen)
    names = tuple(map(str, links))
    return Comparison(names, backoffs, output_backoffs, acprs, paprs, peak_snrs, ber, rates, needs)


def backoff_sweep(
    link: OFDMLink,
    input_backoff_db: Any,
    ber: float = 1e-3,
    *,
    seed: int = 0,
    progress: bool = True,
) -> BackOffSweep:
    """Output back-off, ACPR, peak SNR and total degradation at each input back-off."""
    from scipy.optimize import brentq

    values = checks.sequence("input_backoff_db", input_backoff_db, "a list of back-offs")
    backoffs = np.array([checks.number("input_backoff_db", value) for value in values])
    steps = tqdm(backoffs, unit=" back-offs", disable=not progress, leave=False)
    output, acpr, peak_snr = np.array([_measure_at(_checked(link), x, ber, seed) for x in steps]).T
    ideal = brentq(lambda snr_db: qam_ber(snr_db, link.bits_per_symbol) - ber, -40, 60)
    return BackOffSweep(backoffs, output, acpr, peak_snr, peak_snr - ideal, ber, link.needs)


def _checked(link: Any) -> AmplifiedLink:
    what = "an OFDMLink. Your own waveform or amplifier goes in one as a Waveform or an Amplifier"
    return checks.instance("link", link, AmplifiedLink, what)


def _measure_at(
    link: AmplifiedLink, backoff_db: float, ber: float, seed: int
) -> tuple[float, float, float]:
    if math.isinf(backoff_db):
        return math.inf, math.nan, math.inf
    with borrowed(link, seed):
        if backoff_db != link.input_backoff_db:
            link.input_backoff_db = backoff_db
        measured = spectrum(link, seed=seed)
        snr_db = snr_for_ber(link, ber, seed=seed, progress=False)
    return (
        measured.output_backoff_db,
        measured.acpr_db,
        snr_db + to_db(link.amplifier.saturation**2),
    )
