"""Error counts, and confidence intervals that allow for errors that come in clusters."""

import numpy as np
from keras import ops

from keras_noma_papr.links.base import BitLayout
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.qam import wrong_bits

# XLA is slow to reduce over an axis up to this length.
SHORT_SYMBOL = 8


def count_errors(layout: BitLayout, bits: Tensor, logits: Tensor) -> Tensor:
    """Each example's errors, `[bits or symbols, users, B]`. NaN logits give NaN bit errors."""
    wrong, counts = wrong_bits(ops.cast(bits, "float32"), logits), []
    for own, size in zip(layout.by_user(wrong), layout.bits_per_symbol, strict=True):
        if size > SHORT_SYMBOL:
            errors = ops.sum(ops.reshape(own, (-1, own.shape[1] // size, size)), axis=-1)
        else:
            errors = sum(own[:, place::size] for place in range(size))
        counts.append(ops.sum(ops.stack([errors, ops.minimum(errors, 1)]), axis=-1))
    return ops.stack(counts, axis=1)


class ErrorCounter:
    """Sums the errors per example and their squares, which is all that an interval needs.

    Every array is `[SNR point, bits or symbols, all users and then each user]`.
    """

    def __init__(self, layout: BitLayout, num_points: int) -> None:
        bits, sizes = np.array(layout.bits_per_user), np.array(layout.bits_per_symbol)
        self.trials = np.array([[sum(n), *n] for n in (bits, bits // sizes)])
        self.examples = np.zeros(num_points, "int64")
        self.errors = np.zeros((num_points, *self.trials.shape), "int64")
        self.squares = np.zeros(self.errors.shape)

    def add(self, point: int, counts: np.ndarray) -> None:
        """Takes what `count_errors` returns."""
        counts = np.hstack([counts.sum(axis=1, keepdims=True), counts]).astype("int64")
        self.errors[point] += counts.sum(axis=2)
        self.squares[point] += np.sum(counts * counts, axis=2)
        self.examples[point] += counts.shape[2]

    def rates(self) -> np.ndarray:
        return self.errors / (self.examples[:, None, None] * self.trials)

    def intervals(self, confidence: float) -> np.ndarray:
        """Clopper-Pearson intervals on the effective number of trials (Korn and Graubard, 1998).

        Examples are independent, but the errors within one are not. The spread of the errors per
        example, over that of independent errors, says how many trials count as one.
        """
        from scipy.stats import beta

        examples, rate = self.examples[:, None, None], self.rates()
        variance = self.squares / examples - (self.errors / examples) ** 2
        independent = self.trials * rate * (1 - rate)
        is_measured = (independent > 0) & (examples > 1)
        cluster = np.divide(variance, independent, out=np.zeros(rate.shape), where=is_measured)
        # Without errors there is no spread to measure. Take the largest on the curve, or failing
        # that the worst case, in which whole examples fail together.
        largest = np.where(self.errors >= 10, cluster, 0).max(axis=0)
        cluster = np.where(is_measured, cluster, np.where(largest > 0, largest, self.trials))
        trials = examples * self.trials / np.clip(cluster, 1, self.trials)
        hits, tail = rate * trials, (1 - confidence) / 2
        low = beta.ppf(tail, hits, trials - hits + 1)
        high = beta.ppf(np.where(hits > 0, 1 - tail, confidence), hits + 1, trials - hits)
        return np.stack([np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)], axis=-1)
