"""The baseline that a learned waveform has to beat."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.design.grid_search import Family, Point
from keras_noma_papr.design.rates import code_rate_for, orders_for
from keras_noma_papr.evaluation.handset_power import power_reduction, saturated_power_dbm
from keras_noma_papr.evaluation.limits import ACPRLimit, HeldMeter, backoff_for_acpr, least_backoff
from keras_noma_papr.evaluation.running import check_ofdm_link, compiled
from keras_noma_papr.evaluation.screened_blocks import BATCH_SIZE
from keras_noma_papr.evaluation.snr_search import snr_for_ber, snr_for_rate
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.units import from_db
from keras_noma_papr.transmitters.constellations import PowerDomain
from keras_noma_papr.waveforms import (
    ActiveConstellationExtension,
    ClipAndFilter,
    DFTSpread,
    ExtendedSpread,
    MuLawCompanding,
    OffsetSpread,
    PlainOFDM,
    Waveform,
)

L = TypeVar("L", bound=Link)
Start = tuple[Family, Point]

# The effort for each candidate. The duration is in seconds.
SEARCH_BITS, SPECTRUM_BITS, SEARCH_SLOTS, SEARCH_DURATION = 2**17, 2**16, 60, 0.002
OUTAGE = 0.1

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
TAPER_FACTORS: dict[type, int] = {ExtendedSpread: 1, OffsetSpread: 4}
OTHER_FAMILIES = (ActiveConstellationExtension, MuLawCompanding)
MOST_OTHER_PASSES = 64  # ACE has converged by then

# For NOMA, each user's power over that of the next weaker one.
POWER_RATIOS = (0.02, 0.04, 0.07, 0.1, 0.14, 0.2, 0.27, 0.36, 0.5, 0.7)
# An extension must leave the code some redundancy.
HIGHEST_CODE_RATE = 0.96

# A search goes on from the starts that are this close to the best of them.
CLOSE_DB = 0.7


@dataclasses.dataclass(frozen=True)
class Candidate:
    """A waveform, and what else it sets in a link: its QAM, or the users' power shares."""

    waveform: Waveform
    bits_per_symbol: int | None = None
    constellation: PowerDomain | None = None

    def link(self, like: L) -> L:
        return like.replace(**{key: x for key, x in vars(self).items() if x is not None})


def tune_classical(
    link: L,
    acpr_db: float | None = None,
    ber: float = 1e-3,
    *,
    rate: Any = None,
    aclr_db: float | None = None,
    families: Sequence[type[Waveform]] | None = None,
    tapers: Sequence[float] | None = None,
    clipping_ratios_db: Sequence[float] | None = None,
    passes: Sequence[int] | None = None,
    extensions: Sequence[float] | None = None,
    progress: bool = True,
) -> L:
    """The classical waveform that needs the least peak SNR for `ber`, with the link's receiver.

    Each candidate runs at the back-off that just meets the limit, on the same bits and noise. The
    search starts in the middle of the lists, and moves along each in turn while that helps.

    Args:
        rate: In place of `ber`, a bit-wise mutual information in bits per channel use, which a
            slot in fading must reach nine times in ten. The search then also covers the
            `extensions` and the constellation, and also starts from hard limiting, which mild
            clipping never leads to. On a NOMA link, give a rate for each user; the search is then
            over the power shares of Gray superposition.
        aclr_db: In place of `acpr_db`, for a handset's slot: all its limits, with this ACLR.
        families: The classes to search, by default all that suit the goal. `DFTSpread`, or for a
            rate `ExtendedSpread` and `OffsetSpread`, are clipped and filtered.
            `ActiveConstellationExtension` and `MuLawCompanding` act on `DFTSpread`, or for a rate
            on `ExtendedSpread`.
        tapers: An `OffsetSpread` gets four times these.

    Returns:
        A link like `link` with that waveform, at its back-off.
    """
    find_backoff = _backoff_search(check_ofdm_link(link), acpr_db, aclr_db)
    known = [*(TAPER_FACTORS if rate else [DFTSpread]), *OTHER_FAMILIES]
    families = known if families is None else checks.sequence("families", families, "a list")
    if not set(families) <= set(known):
        what = f"among {[own.__name__ for own in known]}, of which the spread ones are clipped"
        raise ValueError(checks.expected("families", what, families))
    if rate is None:
        checks.one_of("extensions", extensions, [None])
    given = {
        "clipping_ratios_db": clipping_ratios_db,
        "tapers": tapers,
        "passes": passes,
        "extensions": extensions,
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
        own = candidate.link(bare)
        own.compile(jit_compile=False)  # XLA would take far longer than the short run itself
        return _snr_db(own, find_backoff(own, True), ber, rate)

    starts = (
        _starts_for_ber(axes, families)
        if rate is None
        else _starts_for_rate(bare, axes, families, rate)
    )
    with bar:
        least_db = min(snr_db(family.at(point)) for family, point in starts)
        close = [(own, at) for own, at in starts if snr_db(own.at(at)) <= least_db + CLOSE_DB]
        best = min((family.descend(point, snr_db) for family, point in close), key=snr_db)
    if math.isinf(snr_db(best)):
        goal = f"ber={ber}" if rate is None else f"rate={rate}"
        raise ValueError(f"No waveform tried reaches {goal} within the limits on this link.")
    winner = best.link(bare)
    winner.input_backoff_db = find_backoff(winner, False)
    return winner


def _backoff_search(link: Link, acpr_db: Any, aclr_db: Any) -> Callable[[Link, bool], float]:
    """From a candidate, and whether a rough figure will do, to its least input back-off."""
    if (acpr_db is None) == (aclr_db is None):
        raise ValueError(f"Expected one of `acpr_db` and `aclr_db`. Received: {acpr_db}, {aclr_db}")
    saturation_dbm = None if aclr_db is None else saturated_power_dbm(link.amplifier)

    def search(own: Link, is_rough: bool) -> float:
        if aclr_db is None:
            return _rough_backoff(own, acpr_db) if is_rough else backoff_for_acpr(own, acpr_db)
        duration = SEARCH_DURATION if is_rough else None
        return power_reduction(
            own, saturation_dbm, aclr_db=aclr_db, duration=duration
        ).input_backoff_db

    return search


def _rough_backoff(link: Link, acpr_db: float) -> float:
    bits = link.uncoded.layout.random_bits(math.ceil(SPECTRUM_BITS / link.num_bits), seed=0)
    meter = HeldMeter(link, samples=compiled(link, _sent)(bits))
    return least_backoff(meter, [ACPRLimit(checks.acpr("acpr_db", acpr_db))])


def _sent(link: Link, bits: Tensor) -> Tensor:
    return link.emission(bits, "transmitter")


def _reduced(family: type, ratio_db: float, passes: int, base: Waveform) -> Waveform:
    if family is MuLawCompanding:  # its curve bends at an amplitude of 1 / mu
        return MuLawCompanding(round(from_db(-ratio_db / 2), 2), base)
    kind = ActiveConstellationExtension if family is ActiveConstellationExtension else ClipAndFilter
    return kind(ratio_db, passes, base)


def _starts_for_ber(axes: list[Any], kinds: Sequence[type]) -> list[Start]:
    def make(kind: type, ratio_db: float, taper: float, passes: int) -> Candidate:
        return Candidate(_reduced(kind, ratio_db, passes, DFTSpread(taper)))

    families = [Family(functools.partial(make, kind), axes) for kind in kinds]
    return [(family, family.middle) for family in families]


def _starts_for_rate(link: Link, axes: list[Any], kinds: Sequence[type], rate: Any) -> list[Start]:
    def make(
        kind: Any, ratio_db: float, taper: float, passes: int, extension: float, mapping: dict
    ) -> Candidate:
        spread = kind if kind in TAPER_FACTORS else ExtendedSpread
        base = spread(extension, round(taper * TAPER_FACTORS[spread], 6))
        return Candidate(_reduced(kind, ratio_db, passes, base), **mapping)

    starts: list[Start] = []
    for kind, (mappings, code_rate) in itertools.product(kinds, _mappings(link, rate)):
        extensions = [own for own in axes[-1] if code_rate <= HIGHEST_CODE_RATE * (1 - own)]
        counts = [n for n in axes[2] if kind in TAPER_FACTORS or n <= MOST_OTHER_PASSES] or axes[2]
        family = Family(functools.partial(make, kind), [*axes[:2], counts, extensions, mappings])
        ratio, taper, passes, extension, mapping = family.middle
        starts.append((family, (ratio, taper // 2, passes // 2, extension, mapping)))
        # A limiter does little harm only to an envelope that is close to that of QPSK.
        if mappings[0].get("bits_per_symbol", 2) == 2 and kind in TAPER_FACTORS:
            starts.append((family, (0, taper, passes, max(0, len(extensions) - 2), mapping)))
    return starts


def _mappings(link: Link, rate: Any) -> list[tuple[list[dict[str, Any]], float]]:
    """For each QAM, or for NOMA: the constellations to search, and the code rate they need."""
    if (num_users := len(link.receivers)) == 1:
        return [([{"bits_per_symbol": bits}], own) for bits, own in orders_for(link, rate).items()]
    powers = np.power.outer(POWER_RATIOS, range(num_users)[::-1])
    shares = (powers / powers.sum(axis=1, keepdims=True)).round(6).tolist()
    mappings = [{"constellation": PowerDomain(tuple(own))} for own in shares]
    return [(mappings, code_rate_for(link, rate))]


def _snr_db(link: Link, backoff_db: float, ber: float, rate: Any) -> float:
    if math.isinf(backoff_db):
        return math.inf
    link.input_backoff_db = backoff_db
    if rate is None:
        return snr_for_ber(link, ber, min_errors=2000, progress=False)
    if link.slot and link.fading:
        return snr_for_rate(link, rate, SEARCH_SLOTS, outage=OUTAGE, batch_size=BATCH_SIZE)
    return snr_for_rate(link, rate, math.ceil(SEARCH_BITS / link.num_bits))
