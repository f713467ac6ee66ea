"""Classical joint codebooks, as NumPy arrays `[M0, M1, ..., S, 2]` of power 1."""

from collections.abc import Sequence

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.ops.messages import check_shares, labels


def superposition_codebook(
    bits_per_user: Sequence[int],
    num_symbols: int,
    power_shares: Sequence[float] | None = None,
    gray: bool = True,
) -> np.ndarray:
    """The sum of the users' QAM signals, with their bits dealt over the axes in turn.

    With `gray`, a user's levels are mirrored wherever those of the weaker users would break the
    Gray labelling of the sum. The default shares space the sum evenly: (0.2, 0.8) makes 16-QAM.
    """
    num_axes, sizes = 2 * num_symbols, np.array(bits_per_user)
    if power_shares is None:
        powers = np.diff(4.0 ** (np.cumsum([0, *sizes]) / num_axes))
        power_shares = list(powers / powers.sum())
    axis_of_bit = np.arange(sum(sizes)) % num_axes
    return _codebook(bits_per_user, num_axes, axis_of_bit, power_shares, gray)


def orthogonal_codebook(
    bits_per_user: Sequence[int], num_symbols: int, power_shares: Sequence[float] | None = None
) -> np.ndarray:
    """Gives each user real axes of its own, in proportion to its bits, and equal power an axis."""
    num_axes, sizes = 2 * num_symbols, np.array(bits_per_user)
    if num_axes < len(sizes):
        what = f"at least {-(-len(sizes) // 2)}, so that each user has an I or Q axis of its own"
        raise ValueError(checks.expected("num_symbols", what, num_symbols))
    counts = np.ones(len(sizes), int)
    for _ in range(min(num_axes, sum(sizes)) - len(sizes)):
        counts[np.argmax(sizes / counts)] += 1
    firsts = np.cumsum(counts) - counts
    axes = [first + np.arange(k) % n for first, k, n in zip(firsts, sizes, counts, strict=True)]
    shares = list(counts / counts.sum()) if power_shares is None else power_shares
    return _codebook(bits_per_user, num_axes, np.concatenate(axes), shares, gray=False)


def _codebook(
    bits_per_user: Sequence[int],
    num_axes: int,
    axis_of_bit: np.ndarray,
    power_shares: Sequence[float],
    gray: bool,
) -> np.ndarray:
    shares = check_shares("power_shares", power_shares, len(bits_per_user))
    signs = 1 - 2 * labels(sum(bits_per_user)).astype(float)
    user_of_bit = np.repeat(np.arange(len(bits_per_user)), bits_per_user)
    total = np.zeros((len(signs), num_axes))
    for user, share in enumerate(shares):
        own = np.zeros(total.shape)
        for axis in range(num_axes):
            # PAM as 5G labels it: each further bit halves the step, and mirrors all that follow.
            mine = (user_of_bit == user) & (axis_of_bit == axis)
            running = -np.cumprod(-signs[:, mine], axis=1)
            own[:, axis] = running @ 2.0 ** np.arange(running.shape[1])[::-1]
            if gray and running.size:
                total[:, axis] *= -running[:, -1]
        total += own * np.sqrt(share / (2 * np.mean(own**2)))
    return total.reshape(*(2**size for size in bits_per_user), num_axes // 2, 2).astype("float32")
