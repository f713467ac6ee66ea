"""NOMA and orthogonal access with Gaussian codebooks, as information theory compares them."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.ops.messages import check_shares
from keras_noma_papr.ops.units import from_db

# A sweep's levels of power are even in dB. So many of them, by the number of users, give the SNR
# that a set of rates needs within 0.1 dB.
NUM_LEVELS = {2: 1000, 3: 70, 4: 36}
LEAST_SHARE = 1e-6


@dataclasses.dataclass(frozen=True)
class GaussianAccess:
    """Base of the two schemes. They send power 1, and user 0 has the best channel."""

    shares: Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "shares", check_shares("shares", self.shares))

    def rates(self, snr: np.ndarray) -> np.ndarray:
        """Each user's bits per channel use, at linear SNRs that broadcast against `[users]`."""
        raise NotImplementedError

    def decodes(self, snr: np.ndarray, target_rates: np.ndarray) -> np.ndarray:
        """Whether each user gets its message, if those have fixed rates."""
        return self.rates(snr) >= target_rates

    @classmethod
    def sweep(cls, num_users: int) -> list[Self]:
        """Schemes with shares from all for one user to all for another, for `rate_region`."""
        count = checks.integer("num_users", num_users, 2, 4) - 1
        # Each user's share and all stronger users' together take these levels.
        levels = np.r_[0, np.geomspace(LEAST_SHARE, 1, NUM_LEVELS[num_users])]
        totals = np.array(list(itertools.combinations_with_replacement(levels, count)))
        return [cls(own) for own in np.diff(totals, prepend=0, append=1)]


@dataclasses.dataclass(frozen=True)
class GaussianNOMA(GaussianAccess):
    """Superposition coding with perfect SIC. `shares` are those of the power.

    User `u` removes the weaker users' signals, and has `log2(1 + p[u] / (1 / snr + sum(p[:u])))`.

    >>> evaluation.GaussianNOMA((0.2, 0.8)).rates(np.array([15, 5])).round(2)
    array([2.  , 1.58])
    """

    def rates(self, snr: np.ndarray) -> np.ndarray:
        return _superposition_rates(np.array(self.shares), np.asarray(snr))

    def decodes(self, snr: np.ndarray, target_rates: np.ndarray) -> np.ndarray:
        """A user must also decode each weaker user's message, to cancel it."""
        by_message = self.rates(snr[..., None]) >= target_rates
        is_not_needed = np.tri(len(self.shares), k=-1, dtype=bool)
        return np.all(by_message | is_not_needed, axis=-1)


@dataclasses.dataclass(frozen=True)
class GaussianOMA(GaussianAccess):
    """Orthogonal access. `shares` are those of the time or of the band.

    User `u` has `t[u] * log2(1 + snr * e[u] / t[u])`.

    Args:
        energy_shares: `e`. By default they are the `shares`, so that the power is constant.

    >>> evaluation.GaussianOMA((0.5, 0.5)).rates(np.array([15, 3]))
    array([2., 1.])
    """

    energy_shares: Sequence[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.shares if self.energy_shares is None else self.energy_shares
        checked = check_shares("energy_shares", given, len(self.shares))
        object.__setattr__(self, "energy_shares", checked)

    def rates(self, snr: np.ndarray) -> np.ndarray:
        times = np.array(self.shares)
        powers = np.array(self.energy_shares) / np.where(times > 0, times, 1)
        return times * np.log2(1 + powers * snr)


def broadcast_capacity(snr_db: Sequence[float], power_shares: Any) -> np.ndarray:
    """The Gaussian broadcast channel's capacity region, in bits per complex symbol.

    Each set of shares `[..., users]` gives the point of `GaussianNOMA` on its boundary.

    >>> broadcast_capacity((15, 6), (0.2, 0.8)).round(2)
    array([2.87, 1.47])
    """
    levels = [checks.number("snr_db", x) for x in checks.sequence("snr_db", snr_db, "one per user")]
    shares = np.asarray(power_shares, float)
    if levels != sorted(levels, reverse=True):
        raise ValueError(checks.expected("snr_db", "in order, best channel first", snr_db))
    is_split = shares.shape[-1:] == (len(levels),) and np.allclose(shares.sum(axis=-1), 1)
    if not is_split or shares.min() < 0:
        what = "one share per user, each at least 0, with sum 1"
        raise ValueError(checks.expected("power_shares", what, power_shares))
    return _superposition_rates(shares, from_db(np.array(levels)))


def _superposition_rates(shares: np.ndarray, snr: np.ndarray) -> np.ndarray:
    interference = np.cumsum(shares, axis=-1) - shares
    return np.log2(1 + shares / (1 / snr + interference))
