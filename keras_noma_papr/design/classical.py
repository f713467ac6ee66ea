"""The baseline that a learned waveform has to beat."""

import math
from collections.abc import Sequence
from typing import TypeVar

from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.evaluation.limits import ACPRLimit, Meter, backoff_for_acpr
from keras_noma_papr.evaluation.operating_points import operating_point
from keras_noma_papr.evaluation.running import check_ofdm_link
from keras_noma_papr.links.link import Link
from keras_noma_papr.waveforms.base import Waveform
from keras_noma_papr.waveforms.clip_and_filter import ClipAndFilter
from keras_noma_papr.waveforms.dft_spread import DFTSpread

L = TypeVar("L", bound=Link)

SEARCH_BITS = 2**18
# Less than this is within the noise of a measurement, and not worth a further step.
LEAST_GAIN_DB = 0.01


def tune_classical(
    link: L,
    acpr_db: float,
    ber: float = 1e-3,
    *,
    tapers: Sequence[float] = (0.0, 0.15, 0.3, 0.45, 0.6),
    clipping_ratios_db: Sequence[float] = (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0),
    passes: Sequence[int] = (1, 4, 16),
    progress: bool = True,
) -> L:
    """The tapered, clipped and filtered DFT-spread waveform that needs the least SNR for `ber`.

    Each candidate runs at the back-off that just meets `acpr_db`, on the same bits and noise. The
    search starts in the middle of the three lists, and moves along each in turn while that helps.

    Returns:
        A link like `link` with that waveform, at its back-off.
    """
    check_ofdm_link(link)
    given = {"tapers": tapers, "clipping_ratios_db": clipping_ratios_db, "passes": passes}
    axes = [checks.sequence(name, values, "a list of values") for name, values in given.items()]
    tried: dict[tuple[int, ...], tuple[float, L]] = {}

    def snr_db(point: tuple[int, ...]) -> float:
        if not all(0 <= index < len(axis) for index, axis in zip(point, axes, strict=True)):
            return math.inf
        if point not in tried:
            taper, ratio_db, count = (axis[i] for i, axis in zip(point, axes, strict=True))
            waveform = ClipAndFilter(ratio_db, count, DFTSpread(taper))
            tried[point] = _measure(link, waveform, acpr_db, ber)
            bar.update()
        return tried[point][0]

    best, previous = tuple(len(axis) // 2 for axis in axes), None
    with tqdm(desc="Tuning", unit=" waveforms", disable=not progress, leave=False) as bar:
        while best != previous:
            previous = best
            for axis, step in ((1, -1), (1, 1), (0, -1), (0, 1), (2, 1), (2, -1)):
                while True:
                    other = (*best[:axis], best[axis] + step, *best[axis + 1 :])
                    if not snr_db(other) < snr_db(best) - LEAST_GAIN_DB:
                        break
                    best = other
    if math.isinf(snr_db(best)):
        raise ValueError(f"No waveform tried reaches ber={ber} at acpr_db={acpr_db} on this link.")
    winner = tried[best][1]
    winner.input_backoff_db = backoff_for_acpr(winner, acpr_db)
    return winner


def _measure(like: L, waveform: Waveform, acpr_db: float, ber: float) -> tuple[float, L]:
    link = like.replace(waveform=waveform)
    meter = Meter(link, {"num_examples": -(-SEARCH_BITS // link.num_bits)})
    return operating_point(meter, [ACPRLimit(acpr_db)], ber, min_errors=2000)["snr_db"], link
