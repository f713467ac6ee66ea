"""The baseline that a learned waveform has to beat."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.design.rates import orders_for
from keras_noma_papr.evaluation.limits import ACPRLimit, Meter, backoff_for_acpr
from keras_noma_papr.evaluation.operating_points import operating_point
from keras_noma_papr.evaluation.running import check_ofdm_link
from keras_noma_papr.links.link import Link
from keras_noma_papr.waveforms import (
    ClipAndFilter,
    DFTSpread,
    ExtendedSpread,
    OffsetSpread,
    PlainOFDM,
)

L = TypeVar("L", bound=Link)

SEARCH_BITS, RATE_SEARCH_BITS = 2**18, 2**17

# Less than this is within the noise of a measurement, and not worth a further step.
LEAST_GAIN_DB = 0.01

# The values that a search tries, for an error rate and for an information rate.
FOR_BER = {
    "clipping_ratios_db": (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0),
    "tapers": (0.0, 0.15, 0.3, 0.45, 0.6),
    "passes": (1, 4, 16),
}
FOR_RATE = {
    "clipping_ratios_db": (-20.0, -2.0, 0.0, 1.0, 2.0, 3.0, 4.0, 6.0),
    "tapers": (0.0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.1),
    "passes": (4, 16, 64, 128, 256),
    "extensions": (0.0, 0.04, 0.08, 0.14, 0.2, 0.26, 0.32, 0.38, 0.42, 0.45),
}

# A Gaussian window needs a larger number for about the same shape.
TAPER_FACTORS = {ExtendedSpread: 1, OffsetSpread: 4}

# An extension must leave the code some redundancy.
HIGHEST_CODE_RATE = 0.96

# A search goes on from the starts that are this close to the best of them.
CLOSE_DB = 0.7


@dataclasses.dataclass(frozen=True)
class Candidate:
    waveform: ClipAndFilter
    bits_per_symbol: int


@dataclasses.dataclass(frozen=True)
class Family:
    """The candidates on a grid. `make` takes one value from each of the `axes`."""

    make: Callable[..., Candidate]
    axes: Sequence[Sequence[Any]]

    def at(self, point: tuple[int, ...]) -> Candidate | None:
        pairs = list(zip(point, self.axes, strict=True))
        is_inside = all(0 <= index < len(axis) for index, axis in pairs)
        return self.make(*(axis[index] for index, axis in pairs)) if is_inside else None

    @property
    def middle(self) -> tuple[int, ...]:
        return tuple(len(axis) // 2 for axis in self.axes)


Start = tuple[Family, tuple[int, ...]]


def tune_classical(
    link: L,
    acpr_db: float,
    ber: float = 1e-3,
    *,
    rate: float | None = None,
    tapers: Sequence[float] | None = None,
    clipping_ratios_db: Sequence[float] | None = None,
    passes: Sequence[int] | None = None,
    extensions: Sequence[float] | None = None,
    progress: bool = True,
) -> L:
    """The tapered, clipped and filtered DFT-spread waveform that needs the least SNR for `ber`.

    Each candidate runs at the back-off that just meets `acpr_db`, on the same bits and noise. The
    search starts in the middle of the lists, and moves along each in turn while that helps.

    Args:
        rate: In place of `ber`, a bit-wise mutual information in bits per channel use. The search
            then covers `ExtendedSpread` and `OffsetSpread` with each of the `extensions`, and the
            constellation. It also starts from hard limiting, which mild clipping never leads to.
        tapers: An `OffsetSpread` gets four times these.

    Returns:
        A link like `link` with that waveform, at its back-off.
    """
    check_ofdm_link(link)
    given = {"clipping_ratios_db": clipping_ratios_db, "tapers": tapers, "passes": passes}
    given |= {
        "extensions": checks.one_of("extensions", extensions, [None])
        if rate is None
        else extensions
    }
    axes = [
        checks.sequence(name, default if given[name] is None else given[name], "a list of values")
        for name, default in (FOR_BER if rate is None else FOR_RATE).items()
    ]
    bare = link.replace(waveform=PlainOFDM())
    bar = tqdm(desc="Tuning", unit=" waveforms", disable=not progress, leave=False)

    @functools.cache
    def snr_db(candidate: Candidate | None) -> float:
        if candidate is None:
            return math.inf
        bar.update()
        return _snr_db(_link_of(bare, candidate), acpr_db, ber, rate)

    starts = _starts_for_ber(bare, axes) if rate is None else _starts_for_rate(bare, axes, rate)
    with bar:
        least_db = min(snr_db(family.at(point)) for family, point in starts)
        close = [(own, at) for own, at in starts if snr_db(own.at(at)) <= least_db + CLOSE_DB]
        best = min((_descend(*start, snr_db) for start in close), key=snr_db)
    if math.isinf(snr_db(best)):
        goal = f"ber={ber}" if rate is None else f"rate={rate}"
        raise ValueError(f"No waveform tried reaches {goal} at acpr_db={acpr_db} on this link.")
    winner = _link_of(bare, best)
    winner.input_backoff_db = backoff_for_acpr(winner, acpr_db)
    return winner


def _starts_for_ber(link: Link, axes: list[Any]) -> list[Start]:
    def make(ratio_db: float, taper: float, passes: int) -> Candidate:
        return Candidate(ClipAndFilter(ratio_db, passes, DFTSpread(taper)), link.bits_per_symbol)

    family = Family(make, axes)
    return [(family, family.middle)]


def _starts_for_rate(link: Link, axes: list[Any], rate: float) -> list[Start]:
    def make(
        kind: Any, bits: int, ratio_db: float, taper: float, passes: int, extension: float
    ) -> Candidate:
        base = kind(extension, taper * TAPER_FACTORS[kind])
        return Candidate(ClipAndFilter(ratio_db, passes, base), bits)

    starts: list[Start] = []
    for kind, (bits, code_rate) in itertools.product(TAPER_FACTORS, orders_for(link, rate).items()):
        extensions = [own for own in axes[-1] if code_rate <= HIGHEST_CODE_RATE * (1 - own)]
        family = Family(functools.partial(make, kind, bits), [*axes[:-1], extensions])
        ratio, taper, passes, extension = family.middle
        starts.append((family, (ratio, taper // 2, passes // 2, extension)))
        if bits == 2:  # only these have an envelope that a limiter does little harm
            starts.append((family, (0, taper, passes, max(0, len(extensions) - 2))))
    return starts


def _descend(family: Family, best: tuple[int, ...], snr_db: Callable[[Any], float]) -> Any:
    while math.isinf(snr_db(family.at(best))) and best[0] + 1 < len(family.axes[0]):
        best = (best[0] + 1, *best[1:])  # less clipping, until the error floor is gone
    previous = None
    while best != previous:
        previous = best
        for axis, step in itertools.product(range(len(best)), (-1, 1)):
            while True:
                other = (*best[:axis], best[axis] + step, *best[axis + 1 :])
                if not snr_db(family.at(other)) < snr_db(family.at(best)) - LEAST_GAIN_DB:
                    break
                best = other
    return family.at(best)


def _link_of(like: L, candidate: Candidate) -> L:
    is_same = candidate.bits_per_symbol == like.bits_per_symbol
    order = {} if is_same else {"bits_per_symbol": candidate.bits_per_symbol}
    return like.replace(waveform=candidate.waveform, **order)


def _snr_db(link: Link, acpr_db: float, ber: float, rate: float | None) -> float:
    count = math.ceil((SEARCH_BITS if rate is None else RATE_SEARCH_BITS) / link.num_bits)
    effort = {"min_errors": 2000} if rate is None else {"num_examples": count}
    meter = Meter(link, {"num_examples": count})
    return operating_point(meter, [ACPRLimit(acpr_db)], ber, rate, **effort)["snr_db"]
