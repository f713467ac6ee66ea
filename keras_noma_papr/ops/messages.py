"""Messages, their bits, and their logits. A message's first bit is its most significant.

Scores keep the alphabet on the first axis, `[M, ...]`, where reducing over it is fast.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor, require
from keras_noma_papr.ops.qam import checked_bits

# A learned codebook, and one user's logits, have a row for every message: 65,536 at this limit.
MAX_BITS_PER_TABLE = 16
MAX_SYMBOLS_PER_BLOCK = 64

# Stands for a message that does not exist. Differences of two such logits still fit float16.
IMPOSSIBLE_LOGIT = -3e4


def check_bits_per_user(value: Any) -> tuple[int, ...]:
    sizes = checks.sequence("bits_per_user", value, "one number of bits per user, such as (2, 2)")
    return tuple(checks.integer("bits_per_user", size, 1, MAX_BITS_PER_TABLE) for size in sizes)


def check_num_symbols(value: Any) -> int:
    return checks.integer("num_symbols", value, 1, MAX_SYMBOLS_PER_BLOCK)


def check_shares(name: str, value: Any, num_users: int | None = None) -> tuple[float, ...]:
    what = "one number per user, each at least 0, that sum to 1"
    shares = tuple(checks.number(name, share) for share in checks.sequence(name, value, what))
    if min(shares) < 0 or abs(sum(shares) - 1) > 1e-5:
        raise ValueError(checks.expected(name, what, value))
    if num_users not in (None, len(shares)):
        raise ValueError(checks.expected(name, f"one number for each of {num_users} users", value))
    return shares


def check_message_shape(shape: Sequence[int | None], num_users: int) -> None:
    if tuple(shape[-1:]) != (num_users,):
        raise ValueError(
            f"Expected `messages` to have shape [..., {num_users}], with one integer per user. "
            f"Received: shape={tuple(shape)}"
        )


def checked_messages(messages: Tensor, alphabets: Sequence[int]) -> Tensor:
    """Messages `[..., U]` as float32, with any outside its user's alphabet refused."""
    messages = ops.cast(messages, "float32")
    check_message_shape(messages.shape, len(alphabets))
    nearest = ops.minimum(ops.relu(ops.floor(messages)), np.array(alphabets, "float32") - 1)
    error = f"Expected `messages` to be integers from 0 to below {tuple(alphabets)}, user by user."
    return require(ops.equal(messages, nearest), messages, error)


@functools.cache
def labels(num_bits: int) -> np.ndarray:
    """The bits of every message, `[2**num_bits, num_bits]`."""
    return ((np.arange(2**num_bits)[:, None] >> np.arange(num_bits)[::-1]) & 1).astype("float32")


def bits_to_messages(bits: Tensor, bits_per_user: Sequence[int]) -> Tensor:
    """All users' bits `[..., sum(bits_per_user)]` to their messages `[..., U]`, as floats."""
    owners, places = _owners_and_places(bits_per_user)
    values = np.eye(len(bits_per_user), dtype="float32")[owners] * places[:, None]
    return ops.matmul(checked_bits(bits), values)


def messages_to_bits(messages: Tensor, bits_per_user: Sequence[int]) -> Tensor:
    """The inverse of `bits_to_messages`."""
    owners, places = _owners_and_places(bits_per_user)
    messages = checked_messages(messages, [2**size for size in bits_per_user])
    return ops.mod(ops.floor(ops.take(messages, owners, axis=-1) / places), 2.0)


def _owners_and_places(bits_per_user: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    places = np.concatenate([2.0 ** np.arange(size)[::-1] for size in bits_per_user])
    return np.repeat(np.arange(len(bits_per_user)), bits_per_user), places.astype("float32")


def relative_likelihoods(scores: Tensor) -> Tensor:
    """`exp(scores)`, scaled so that the largest along the first axis is 1."""
    return ops.exp(scores - ops.stop_gradient(ops.max(scores, axis=0)))


def bit_logits(scores: Tensor) -> Tensor:
    """Message scores `[M, B]` to the exact logits of their bits, `[log2 M, B]`, within +-69."""
    ones = labels(scores.shape[0].bit_length() - 1).T
    masses = ops.matmul(np.vstack([ones, 1 - ones]), relative_likelihoods(scores))
    one, zero = ops.split(ops.log(masses + 1e-30), 2)
    return one - zero


def decided_bit_logits(scores: Tensor, reduce: Any = ops.max) -> Tensor:
    """Max-log logits `[log2 M, B]`, whose signs spell the most likely message.

    With `reduce=ops.logsumexp` they are exact at any SNR, at more cost than `bit_logits`.
    """
    bits = labels(scores.shape[0].bit_length() - 1).T
    one, zero = (np.array([np.flatnonzero(row == value) for row in bits]).T for value in (1, 0))
    return reduce(ops.take(scores, one, axis=0), 0) - reduce(ops.take(scores, zero, axis=0), 0)


def user_rows(values: Tensor, bits_per_user: Sequence[int]) -> list[Tensor]:
    """Divides `[..., K * sum(bits_per_user)]`, user after user, into `[..., K * bits]` each."""
    count, rest = divmod(values.shape[-1], sum(bits_per_user))
    if rest or not count:
        raise ValueError(
            f"Expected a multiple of {sum(bits_per_user)} bits, for "
            f"bits_per_user={tuple(bits_per_user)}. Received: shape={tuple(values.shape)}"
        )
    if len(bits_per_user) == 1:  # `ops.split` cannot make one part
        return [values]
    return ops.split(values, (count * np.cumsum(bits_per_user))[:-1].tolist(), axis=-1)
