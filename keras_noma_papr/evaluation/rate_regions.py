"""The rates that several users can have at once, with time sharing among given schemes."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.gaussian_access import GaussianAccess
from keras_noma_papr.evaluation.information_rate import achievable_rates
from keras_noma_papr.evaluation.outage import (
    block_fading,
    cell_probabilities,
    check_gaps,
    count_users,
    instantaneous_rates,
)
from keras_noma_papr.evaluation.results import Result, user_columns
from keras_noma_papr.evaluation.roots import least_passing
from keras_noma_papr.evaluation.snr_search import HIGHEST_SNR_DB, LOWEST_SNR_DB
from keras_noma_papr.layers.channels.block_fading import BlockFading
from keras_noma_papr.layers.channels.white_noise import check_user_snrs
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.units import from_db

Scheme = GaussianAccess | Link

# The bits behind each rate of a link, which fix it within about 0.005 bits.
NUM_BITS = 2**20

SEARCH_STEP_DB, SEARCH_TOLERANCE_DB = 3.0, 0.005


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RateRegion(Result):
    """`user_rate`, `[points, users]`, and all that time sharing among those points reaches."""

    snr_db: np.ndarray
    user_rate: np.ndarray

    def columns(self) -> dict[str, Any]:
        return user_columns(rate=self.user_rate)

    def time_needed(self, rates: Sequence[float]) -> float:
        """The share of the time that these rates take. It is at most 1 inside the region."""
        from scipy.optimize import linprog

        wanted = [checks.number("rates", own, 0) for own in np.ravel(rates)]
        if len(wanted) != len(self.snr_db):
            raise ValueError(checks.expected("rates", "one number for each user", rates))
        best = linprog(np.ones(len(self.user_rate)), -self.user_rate.T, np.negative(wanted))
        return float(best.fun) if best.success else np.inf

    def boundary(self, users: tuple[int, int] = (0, -1)) -> np.ndarray:
        """The edge `[points, 2]` for two of the users, while the others get nothing."""
        from scipy.spatial import ConvexHull

        pairs = self.user_rate[:, list(users)]
        ends = np.diag(pairs.max(axis=0))
        if not ends.diagonal().all():
            return ends
        points = np.concatenate([pairs, ends, [[0, 0]]])
        corners = points[ConvexHull(points).vertices]
        corners = corners[corners.any(axis=1)]
        return corners[np.argsort(np.arctan2(corners[:, 1], corners[:, 0]))]


def rate_region(
    schemes: Sequence[Scheme],
    snr_db: Sequence[float],
    fading: BlockFading | None = None,
    seed: int = 0,
) -> RateRegion:
    """The region of some schemes at one SNR for each user, in bits per channel use.

    Args:
        schemes: Gaussian schemes, such as `GaussianNOMA.sweep(2)`, or links without a code, at
            their own back-offs. A link for a single user serves each user in turn.
        fading: With it, the rates are ergodic. Without it, a link keeps its own channel.

    >>> region = evaluation.rate_region(evaluation.GaussianOMA.sweep(2), snr_db=(11.76, 4.77))
    >>> round(region.time_needed((2, 1)), 2)
    1.0
    """
    levels = np.array(check_user_snrs(snr_db))
    chances = fading and cell_probabilities(levels, block_fading(fading).k_factor)
    points = []
    for scheme in checks.sequence("schemes", schemes, "a list of Gaussian schemes or links"):
        num_users = count_users(scheme)
        is_alone = num_users == 1 and isinstance(scheme, Link)
        if not is_alone and num_users != len(levels):
            what = f"one SNR for each of a scheme's {num_users} users"
            raise ValueError(checks.expected("snr_db", what, snr_db))
        if fading is not None:
            rates = np.sum(chances * instantaneous_rates(scheme, seed), axis=0)
        elif isinstance(scheme, GaussianAccess):
            rates = scheme.rates(from_db(levels))
        else:
            checks.one_of("a link's code", scheme.code, [None])
            count = -(-NUM_BITS // scheme.num_bits)
            where = levels if is_alone else [levels]
            rates = achievable_rates(scheme, where, count, seed).user_rate.ravel()
        points += list(np.diag(rates)) if is_alone else [rates]
    return RateRegion(levels, np.array(points))


def snr_for_time_sharing(
    schemes: Sequence[Scheme], rates: Sequence[float], gaps_db: Sequence[float], seed: int = 0
) -> float:
    """The first user's least `snr_db` at which `rate_region` holds `rates`; `inf` beyond 70 dB.

    Args:
        gaps_db: How far each user's SNR lies below the first user's, such as `(0, 9)`.

    >>> schemes = evaluation.GaussianNOMA.sweep(2)
    >>> round(evaluation.snr_for_time_sharing(schemes, (1, 0.5), (0, 9)), 1)
    6.7
    """
    gaps = check_gaps(np.ravel(gaps_db).tolist())

    def excess(snr_db: float) -> float:
        return 1 - 1 / rate_region(schemes, snr_db - gaps, seed=seed).time_needed(rates)

    checks.positive("the sum of the rates", np.sum(rates))
    bounds = LOWEST_SNR_DB, HIGHEST_SNR_DB
    return least_passing(excess, gaps[-1], SEARCH_STEP_DB, bounds, SEARCH_TOLERANCE_DB)
