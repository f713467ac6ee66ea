"""Each user's cross-entropy and errors, from the logits of messages or of bits."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor, require
from keras_noma_papr.ops.messages import (
    IMPOSSIBLE_LOGIT,
    bits_to_messages,
    checked_messages,
    messages_to_bits,
    user_rows,
)
from keras_noma_papr.ops.qam import bit_cross_entropies, checked_bits, wrong_bits

Sizes = Sequence[int] | None


def cross_entropies(y_true: Tensor, logits: Tensor, bits_per_user: Sizes) -> list[Tensor]:
    """For each user, the nats per message `[...]`. With bit logits, the sum over its bits."""
    if not are_of_messages(y_true, logits):
        bits, sizes = _bits(y_true, logits, bits_per_user)
        users = zip(user_rows(bit_cross_entropies(bits, logits), sizes), sizes, strict=True)
        return [size * ops.mean(own, axis=-1) for own, size in users]
    scores, chosen = _scores(y_true, logits, bits_per_user)
    largest = ops.stop_gradient(ops.max(scores, axis=0))
    total = ops.log(ops.sum(ops.exp(scores - largest), axis=0))
    return _by_user(total + (largest - chosen), logits)


def message_errors(y_true: Tensor, logits: Tensor, bits_per_user: Sizes) -> list[Tensor]:
    """For each user, 1 where a message is wrong, 0 where it is right, and NaN for NaN."""
    if not are_of_messages(y_true, logits):
        errors = bit_errors(y_true, logits, bits_per_user)
        sizes = bits_per_user or ()
        blocks = [ops.reshape(e, (-1, size)) for e, size in zip(errors, sizes, strict=True)]
        counts = [ops.sum(own, axis=1) for own in blocks]
        shape = (*ops.shape(logits)[:-1], logits.shape[-1] // sum(sizes))
        return [ops.reshape(ops.where(own > 0, 1.0, own), shape) for own in counts]
    scores, chosen = _scores(y_true, logits, bits_per_user)
    rivals = ops.sum(ops.cast(scores >= chosen, "float32"), axis=0)
    # Equal logits count as a guess among them, so that an untrained receiver does not look right.
    wrong = ops.where(ops.max(scores, axis=0) > chosen, 1.0, 1 - 1 / rivals)
    return _by_user(ops.where(ops.isnan(chosen), chosen, wrong), logits)


def bit_errors(y_true: Tensor, logits: Tensor, bits_per_user: Sizes) -> list[Tensor]:
    """For each user, 1 where a bit is wrong, 0 where it is right, and NaN for NaN."""
    if are_of_messages(y_true, logits):
        raise ValueError('Expected bit logits (`output="bits"`), to count bit errors.')
    bits, sizes = _bits(y_true, logits, bits_per_user)
    return user_rows(wrong_bits(bits, logits), sizes)


def are_of_messages(y_true: Tensor, logits: Tensor) -> bool:
    return len(logits.shape) > len(y_true.shape)


def _bits(y_true: Tensor, logits: Tensor, sizes: Sizes) -> tuple[Tensor, Sequence[int]]:
    if sizes is None:
        raise ValueError(
            "Expected message logits [..., users, messages] for messages [..., users], or else "
            "`bits_per_user` to say whose the bit logits are. "
            f"Received: shapes {tuple(logits.shape)} and {tuple(y_true.shape)}"
        )
    are_bits = y_true.shape[-1] == logits.shape[-1]
    return checked_bits(y_true) if are_bits else messages_to_bits(y_true, sizes), sizes


def _scores(y_true: Tensor, logits: Tensor, sizes: Sizes) -> tuple[Tensor, Tensor]:
    """The logits as `[M, U, B]`, and those of the messages sent as `[U, B]`."""
    num_users, size = logits.shape[-2:]
    if sizes is not None and y_true.shape[-1] == sum(sizes):
        y_true = bits_to_messages(y_true, sizes)
    messages = checked_messages(y_true, [size] * num_users)
    messages = ops.transpose(ops.reshape(messages, (-1, num_users)))
    scores = ops.transpose(ops.reshape(logits, (-1, num_users, size)), (2, 1, 0))
    is_sent = ops.equal(messages, np.arange(size, dtype="float32")[:, None, None])
    chosen = ops.sum(ops.where(is_sent, scores, 0.0), axis=0)
    is_padding = ops.abs(chosen - IMPOSSIBLE_LOGIT) < 0.01
    error = "Expected `messages` to lie within each user's own alphabet."
    return scores, require((messages >= 0) & ops.logical_not(is_padding), chosen, error)


def _by_user(values: Tensor, logits: Tensor) -> list[Tensor]:
    return [ops.reshape(own, ops.shape(logits)[:-2]) for own in ops.unstack(values)]
