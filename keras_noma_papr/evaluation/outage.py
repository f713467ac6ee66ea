"""Outage probability, ergodic rate and throughput in flat block fading."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.gaussian_access import GaussianAccess
from keras_noma_papr.evaluation.information_rate import achievable_rates
from keras_noma_papr.evaluation.results import Result, user_columns
from keras_noma_papr.layers.channels.block_fading import BlockFading
from keras_noma_papr.layers.channels.white_noise import check_user_snrs
from keras_noma_papr.links import NOMALink, NOMAOFDMLink, OFDMLink
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.units import from_db

# The cells of instantaneous SNR over which the fading is integrated.
EDGES_DB = np.arange(-60, 120, 0.01)
CENTRES_DB = (EDGES_DB[:-1] + EDGES_DB[1:]) / 2

# The mean SNRs that those cells cover.
LOWEST_SNR_DB, HIGHEST_SNR_DB = -30, 100

# Where a link's rate is simulated, and on how many bits. Beyond the ends, it is held.
SIMULATED_DB = np.r_[-40:-10:3, -10:50:1, 50:71:5]
SIMULATED_BITS = 2**19


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FadingRates(Result):
    """One row per SNR point, and one column per user. Rates are in bits per channel use.

    Attributes:
        snr_db: The mean SNRs.
        outage: The probability that a block does not support the user's target rate.
        ergodic_rate: The mean of the rate that a block supports.
        throughput: The target rate times `1 - outage`, also called the delay-limited throughput.
    """

    snr_db: np.ndarray
    outage: np.ndarray
    ergodic_rate: np.ndarray
    throughput: np.ndarray

    def columns(self) -> dict[str, Any]:
        return user_columns(**super().columns())


def fading_rates(
    scheme: GaussianAccess | Link,
    snr_db: Any,
    target_rates: Any,
    *,
    gaps_db: Sequence[float] | None = None,
    fading: BlockFading | None = None,
    ordered: bool = False,
    seed: int = 0,
) -> FadingRates:
    """Each user's outage probability, ergodic rate and throughput, with perfect CSI.

    The rate at each instantaneous SNR is integrated over the fading, so even an outage of 1e-9
    needs no simulation. For a link, that rate is the one of `achievable_rates` in white noise.

    Args:
        scheme: A `GaussianNOMA`, a `GaussianOMA`, or a link without a code.
        snr_db: The first user's mean SNR at each point.
        target_rates: One number, or one per user.
        gaps_db: How far each user's mean SNR lies below the first user's, such as `(0, 9)`. By
            default they are those of the link, or all 0.
        fading: By default the link's own, or Rayleigh fading.
        ordered: The users have one mean SNR, and are ranked by their gain in each block.

    >>> noma = evaluation.GaussianNOMA((0.2, 0.8))
    >>> evaluation.fading_rates(noma, [30], (2, 1), gaps_db=(0, 9)).outage.round(3)
    array([[0.015, 0.013]])
    """
    num_users = count_users(scheme)
    targets = [checks.number("target_rates", rate, 0) for rate in np.ravel(target_rates)]
    if len(targets) not in (1, num_users):
        what = f"one number, or one for each of {num_users} users"
        raise ValueError(checks.expected("target_rates", what, target_rates))
    firsts = [checks.number("snr_db", own) for own in np.ravel(snr_db)]
    if np.ndim(snr_db) > 1 or not firsts:
        raise ValueError(checks.expected("snr_db", "a list of the first user's SNRs", snr_db))
    points = np.subtract.outer(firsts, _gaps_db(scheme, gaps_db, ordered))
    k_factor = block_fading(fading or getattr(scheme, "fading", None) or BlockFading()).k_factor
    chances = [cell_probabilities(point, k_factor, ordered) for point in points]

    rates = instantaneous_rates(scheme, seed)
    if isinstance(scheme, GaussianAccess):
        fails = ~scheme.decodes(from_db(CENTRES_DB)[:, None], np.array(targets))
    else:
        fails = rates < targets
    outage = np.array([np.sum(own * fails, axis=0) for own in chances]).clip(max=1)
    ergodic = np.array([np.sum(own * rates, axis=0) for own in chances])
    return FadingRates(points, outage, ergodic, (1 - outage) * targets)


def count_users(scheme: Any) -> int:
    what = "a GaussianNOMA, a GaussianOMA or a link"
    checks.instance("scheme", scheme, GaussianAccess | Link, what)
    return len(scheme.receivers if isinstance(scheme, Link) else scheme.shares)


def block_fading(fading: Any) -> BlockFading:
    what = "a BlockFading; for other channels, use `achievable_rates` and its `outage`"
    return checks.instance("fading", fading, BlockFading, what)


def _gaps_db(scheme: Any, gaps_db: Any, ordered: bool) -> np.ndarray:
    num_users = count_users(scheme)
    if gaps_db is None and isinstance(scheme, Link) and not ordered:
        return np.max(scheme.snr_db) - np.ravel(scheme.snr_db)
    given = [0.0] * num_users if gaps_db is None else checks.sequence("gaps_db", gaps_db, "a list")
    gaps = check_gaps(given)
    if len(gaps) != num_users:
        what = f"{num_users} numbers that rise from 0, one for each user"
        raise ValueError(checks.expected("gaps_db", what, gaps_db))
    if ordered and gaps.any():
        raise ValueError(checks.expected("gaps_db", "left out for ordered users", gaps_db))
    return gaps


def check_gaps(gaps_db: Any) -> np.ndarray:
    """How far each user's SNR lies below the first user's, with the best channel first."""
    gaps = np.array([checks.number("gaps_db", gap) for gap in gaps_db])
    if not len(gaps) or gaps[0] or np.any(np.diff(gaps) < 0):
        raise ValueError(checks.expected("gaps_db", "numbers that rise from 0", gaps_db))
    return gaps


def cell_probabilities(snr_db: Any, k_factor: float, ordered: bool = False) -> np.ndarray:
    """`[cells, users]`, for the users' mean SNRs. The first cell reaches down to an SNR of 0."""
    from scipy.special import betainc, chndtr

    means_db = [
        checks.number("snr_db", own, LOWEST_SNR_DB, HIGHEST_SNR_DB)
        for own in check_user_snrs(snr_db)
    ]
    gains = from_db(np.subtract.outer(EDGES_DB[1:], means_db))
    # Twice a Rician power gain over its scattered part is noncentral chi-squared.
    below = chndtr(2 * (k_factor + 1) * gains, 2, 2 * k_factor)
    if ordered:
        ranks = np.arange(len(means_db))
        below = betainc(len(means_db) - ranks, ranks + 1, below)
    return np.diff(below, axis=0, prepend=0)


def instantaneous_rates(scheme: GaussianAccess | Link, seed: int) -> np.ndarray:
    """`[cells, users]`: each user's rate without fading, when its own SNR is that of the cell."""
    from scipy.interpolate import PchipInterpolator

    if isinstance(scheme, GaussianAccess):
        return scheme.rates(from_db(CENTRES_DB)[:, None])
    link: Any = checks.instance("scheme", scheme, NOMALink | NOMAOFDMLink | OFDMLink, "no MIMOLink")
    checks.one_of("the link's code", link.code, [None])
    if link.fading is not None:
        block_fading(link.fading)
        checks.one_of("the link's channel_knowledge", link.channel_knowledge, ["perfect"])
        link = link.replace(fading=None)
    if link.grid is not None:  # their gains would not fade as one
        checks.one_of("the link's num_receive_antennas", link.num_receive_antennas, [1])
    points = np.multiply.outer(SIMULATED_DB, np.ones_like(link.snr_db))
    rates = achievable_rates(link, points, -(-SIMULATED_BITS // link.num_bits), seed).user_rate
    return PchipInterpolator(SIMULATED_DB, rates)(CENTRES_DB.clip(*SIMULATED_DB[[0, -1]]))
