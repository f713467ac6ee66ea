"""Waveforms side by side on an NR carrier."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np
from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.evaluation.carrier_limits import conformance
from keras_noma_papr.evaluation.operating_point import snr_for_ber
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.running import borrowed
from keras_noma_papr.evaluation.streams import check_link
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards.nr import NRCarrier

__all__ = ["StreamComparison", "compare_streams"]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StreamComparison(Result):
    """One row per waveform, at the back-off that just meets `aclr_db`; `inf` if none does.

    Attributes:
        evm: As in `Conformance`.
        peak_snr_db: Saturated power over noise power at which the error rate is `ber`.
    """

    waveform: tuple[str, ...]
    aclr_db: float
    input_backoff_db: np.ndarray
    output_backoff_db: np.ndarray
    evm: np.ndarray
    peak_snr_db: np.ndarray
    ber: float


def compare_streams(
    links: Mapping[str, AmplifiedLink],
    carrier: NRCarrier,
    aclr_db: float | None = None,
    ber: float = 1e-3,
    *,
    duration: float | None = None,
    min_errors: int = 4000,
    seed: int = 0,
    progress: bool = True,
) -> StreamComparison:
    """`compare` for a carrier: each link at the back-off that just meets `aclr_db`.

    The error rate is the link's own at that back-off, since the fades stay inside the prefix.

    Args:
        aclr_db: By default the carrier's limit.
        min_errors: As in `snr_for_ber`.
        duration: As in `conformance`.
    """
    checks.sequence("links", checks.instance("links", links, Mapping, "a dict of links"), "filled")
    for link in links.values():
        check_link(link, carrier)
    aclr_db, rows = carrier.aclr_limit_db if aclr_db is None else aclr_db, []
    for link in tqdm(links.values(), unit=" waveforms", disable=not progress, leave=False):
        result = conformance(link, carrier, aclr_db=aclr_db, duration=duration, seed=seed)
        snr_db = math.inf
        if math.isfinite(result.input_backoff_db):
            with borrowed(link, seed):
                link.input_backoff_db = result.input_backoff_db
                snr_db = snr_for_ber(link, ber, min_errors=min_errors, seed=seed, progress=False)
        peak_snr_db = snr_db + to_db(link.amplifier.saturation**2)
        rows.append((result.input_backoff_db, result.output_backoff_db, result.evm, peak_snr_db))
    inputs, outputs, evms, peak_snrs = np.array(rows).T
    return StreamComparison(tuple(map(str, links)), aclr_db, inputs, outputs, evms, peak_snrs, ber)
