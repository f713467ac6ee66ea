"""Error counts, and confidence intervals that allow for errors that come in clusters."""

from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.qam import wrong_bits
from keras_noma_papr.transmitters.records import BitLayout

# XLA is slow to reduce over an axis up to this length.
SHORT_SYMBOL = 8

# With errors in fewer examples than this, a sample does not show how its errors cluster.
MIN_EXAMPLES_IN_ERROR = 10
# The unseen example's errors, in cluster sizes. 3 keeps the coverage in Rayleigh and Rician fading.
UNSEEN_CLUSTERS = 3


def count_errors(layout: BitLayout, bits: Tensor, logits: Tensor) -> Tensor:
    """Each example's errors, `[bits or symbols, users, B]`. NaN logits give NaN bit errors."""
    wrong = wrong_bits(ops.cast(bits, "float32"), logits)
    counts = []
    for own, size in zip(layout.by_user(wrong), layout.bits_per_symbol, strict=True):
        if size > SHORT_SYMBOL:
            errors = ops.sum(ops.reshape(own, (-1, own.shape[1] // size, size)), axis=-1)
        else:
            errors = sum(own[:, place::size] for place in range(size))
        counts.append(ops.sum(ops.stack([errors, ops.minimum(errors, 1)]), axis=-1))
    return ops.stack(counts, axis=1)


class ErrorCounter:
    """Sums the errors per example and their squares, which is all that an interval needs.

    Every array is `[SNR point, bits or symbols or whole examples, all users and then each user]`.
    """

    def __init__(self, layout: BitLayout, num_points: int) -> None:
        bits = np.array(layout.bits_per_user)
        sizes = np.array(layout.bits_per_symbol)
        self.trials = np.array([[sum(n), *n] for n in (bits, bits // sizes, np.ones_like(bits))])
        self.examples = np.zeros(num_points, "int64")
        self.errors = np.zeros((num_points, *self.trials.shape), "int64")
        self.squares = np.zeros(self.errors.shape)
        self.examples_in_error = np.zeros_like(self.errors)

    def add(self, point: int, counts: np.ndarray) -> None:
        """Takes what `count_errors` returns."""
        counts = np.concatenate([counts, counts[:1] > 0])
        counts = np.hstack([counts.sum(axis=1, keepdims=True), counts]).astype("int64")
        self.errors[point] += counts.sum(axis=2)
        self.squares[point] += np.sum(counts * counts, axis=2)
        self.examples_in_error[point] += np.count_nonzero(counts, axis=2)
        self.examples[point] += counts.shape[2]

    def rates(self) -> np.ndarray:
        return self.errors / (self.examples[:, None, None] * self.trials)

    def intervals(self, confidence: float) -> np.ndarray:
        """Clopper-Pearson intervals on the effective number of trials (Korn and Graubard, 1998).

        Examples are independent, but the errors within one are not. The spread of the errors per
        example, over that of independent errors, says how many trials count as one.

        A small sample tends to miss the rare deep fade that causes most errors. Clopper and
        Pearson's high end allows for one more error than was seen; here, one more bad example.
        """
        from scipy.stats import beta

        examples = self.examples[:, None, None]
        cluster = self._cluster_sizes(self.errors, self.squares, examples)
        trials, hits = examples * self.trials / cluster, self.errors / cluster
        low = beta.ppf((1 - confidence) / 2, hits, trials - hits + 1)

        # Where the spread cannot be measured, take the largest on the curve, or failing that the
        # worst case, in which whole examples fail together.
        is_measured = self.examples_in_error >= MIN_EXAMPLES_IN_ERROR
        largest = np.where(is_measured, cluster, 0).max(axis=0)
        assumed = np.maximum(cluster * (self.errors > 0), np.where(largest, largest, self.trials))
        assumed = np.where(is_measured, cluster, assumed)
        unseen = np.minimum(1 + UNSEEN_CLUSTERS * (assumed - 1), self.trials)
        errors = self.errors + unseen
        cluster = self._cluster_sizes(errors, self.squares + unseen**2, examples + 1)
        trials, hits = (examples + 1) * self.trials / cluster, errors / cluster
        level = np.where(self.errors > 0, (1 + confidence) / 2, confidence)
        high = beta.ppf(level, hits, trials - hits)
        return np.stack([np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)], axis=-1)

    def _cluster_sizes(self, errors: Any, squares: Any, examples: Any) -> np.ndarray:
        mean = errors / examples
        independent = mean * (1 - mean / self.trials)
        worst = np.broadcast_to(self.trials, mean.shape).astype(float)
        is_defined = (independent > 0) & (examples > 1)
        ratio = np.divide(squares / examples - mean**2, independent, out=worst, where=is_defined)
        return np.clip(ratio, 1, self.trials)
