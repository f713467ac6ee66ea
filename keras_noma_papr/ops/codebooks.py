"""Classical joint constellations of power 1, as one short table for each real axis."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.ops.messages import MAX_BITS_PER_TABLE, check_shares, labels


@dataclasses.dataclass(frozen=True)
class Axis:
    """One I or Q axis of a block.

    Attributes:
        levels: `[m0, m1, ...]`, for the bits that each user has on this axis.
        indices: For each user, `[M]`: the index into `levels` of each of its messages.
    """

    levels: np.ndarray
    indices: tuple[np.ndarray, ...]


def superposition_axes(
    bits_per_user: Sequence[int],
    num_symbols: int,
    power_shares: Sequence[float] | None = None,
    gray: bool = True,
) -> list[Axis]:
    """The sum of the users' QAM signals, with their bits dealt over the axes in turn.

    With `gray`, a user's levels are mirrored wherever those of the weaker users would break the
    Gray labelling of the sum. The default shares space the sum evenly: (0.2, 0.8) makes 16-QAM.
    """
    num_axes = 2 * num_symbols
    sizes = np.array(bits_per_user)
    if power_shares is None:
        powers = np.diff(4.0 ** (np.cumsum([0, *sizes]) / num_axes))
        power_shares = list(powers / powers.sum())
    axis_of_bit = np.split(np.arange(sum(sizes)) % num_axes, np.cumsum(sizes)[:-1])
    return _axes(axis_of_bit, num_axes, power_shares, gray)


def orthogonal_axes(
    bits_per_user: Sequence[int], num_symbols: int, power_shares: Sequence[float] | None = None
) -> list[Axis]:
    """Gives each user real axes of its own, in proportion to its bits, and equal power an axis."""
    num_axes = 2 * num_symbols
    sizes = np.array(bits_per_user)
    if num_axes < len(sizes):
        longer = tuple(len(sizes) * size for size in bits_per_user), len(sizes) * num_symbols
        what = (
            "large enough that each user has an I or Q axis of its own; for the same rates, use "
            f"bits_per_user={longer[0]} and num_symbols={longer[1]}"
        )
        raise ValueError(checks.expected("num_symbols", what, num_symbols))
    counts = np.ones(len(sizes), int)
    for _ in range(min(num_axes, sum(sizes)) - len(sizes)):
        counts[np.argmax(sizes / counts)] += 1
    firsts = np.cumsum(counts) - counts
    axis_of_bit = [
        first + np.arange(size) % count
        for first, size, count in zip(firsts, sizes, counts, strict=True)
    ]
    shares = list(counts / counts.sum()) if power_shares is None else power_shares
    return _axes(axis_of_bit, num_axes, shares, gray=False)


def joint_codebook(axes: Sequence[Axis]) -> np.ndarray:
    """Every codeword, as I/Q `[M0, M1, ..., S, 2]`."""
    words = np.stack([axis.levels[np.ix_(*axis.indices)] for axis in axes], axis=-1)
    return words.reshape(*words.shape[:-1], -1, 2)


def _axes(
    axis_of_bit: Sequence[np.ndarray], num_axes: int, power_shares: Sequence[float], gray: bool
) -> list[Axis]:
    shares = check_shares("power_shares", power_shares, len(axis_of_bit))
    depths = np.array([np.bincount(own, minlength=num_axes) for own in axis_of_bit])
    if depths.sum(axis=0).max() > MAX_BITS_PER_TABLE:
        what = f"large enough for at most {MAX_BITS_PER_TABLE} bits on each I or Q axis"
        raise ValueError(checks.expected("num_symbols", what, num_axes // 2))
    pam_powers = (4.0**depths - 1) / 3
    scales = np.sqrt(shares / (2 * pam_powers.mean(axis=1)))

    def add_user(stronger: np.ndarray, user: tuple[int, float]) -> np.ndarray:
        depth, scale = user
        # PAM as 5G labels it: each further bit halves the step, and mirrors all that follow.
        running = -np.cumprod(2 * labels(depth) - 1, axis=1)
        own = running @ 2.0 ** np.arange(depth)[::-1]
        mirror = -running[:, -1] if gray and depth else np.ones(len(own))
        return np.multiply.outer(stronger, mirror) + scale * own

    def axis(index: int) -> Axis:
        users = zip(depths[:, index].tolist(), scales, strict=True)
        levels = functools.reduce(add_user, users, np.zeros(()))
        bits = [labels(len(own))[:, own == index].astype(int) for own in axis_of_bit]
        indices = [own @ 2 ** np.arange(own.shape[1])[::-1] for own in bits]
        return Axis(levels.astype("float32"), tuple(indices))

    return [axis(index) for index in range(num_axes)]
