from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import squared_magnitude

# The standard error at which a measurement of power stops: a fifth of the 1% that is promised.
PRECISION = 0.002
# Fewer rows would not show how much the rows differ.
MIN_ROWS = 128


class Tally:
    """The mean of a batch statistic over many batches, and whether they are enough."""

    def __init__(self) -> None:
        self.total: Any = 0.0
        self.weight = 0.0
        self.num_samples = 0
        self.row_powers: list[np.ndarray] = []

    def add(self, value: Tensor, signal: Tensor, is_per_energy: bool) -> None:
        """`value` is a mean over the samples of the I/Q `signal`, or over its energy."""
        powers = ops.convert_to_numpy(squared_magnitude(signal)).astype(float)
        if not np.isfinite(powers).all() or not powers.any():
            return
        weight = powers.sum() if is_per_energy else powers.size
        self.total = self.total + weight * ops.convert_to_numpy(value).astype(float)
        self.weight += weight
        self.num_samples += powers.size
        self.row_powers.append(powers.reshape(len(powers), -1).mean(axis=1))

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self.total / self.weight, "float32")

    @property
    def is_precise(self) -> bool:
        powers = np.concatenate(self.row_powers)
        standard_error = powers.std() / np.sqrt(len(powers))
        return len(powers) >= MIN_ROWS and standard_error <= PRECISION * powers.mean()
