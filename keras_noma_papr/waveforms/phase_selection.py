"""Waveforms that try several phase patterns, and send the one with the lowest peak."""

import dataclasses
import itertools
import math

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor, require
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.fourier import for_fft
from keras_noma_papr.ops.iq import conjugate, multiply, pairs, squared_magnitude
from keras_noma_papr.ops.matrix_fft import is_without_fft
from keras_noma_papr.ops.ofdm import modulate
from keras_noma_papr.waveforms.base import Coder, Waveform
from keras_noma_papr.waveforms.grid import Grid

MAX_PATTERNS = 4096

# Patterns are tried in groups of about this many subcarriers, which stay in the processor's cache.
GROUP_SUBCARRIERS = 2**16
USUAL_BATCH_SIZE = 256  # assumed where a trace does not know it


def _group_size(num_patterns: int, subcarriers_each: int) -> int:
    most = min(max(GROUP_SUBCARRIERS // subcarriers_each, 1), num_patterns)
    return next(size for size in range(most, 0, -1) if num_patterns % size == 0)


@dataclasses.dataclass(frozen=True)
class _PhaseSelection(Waveform):
    """The side information is the chosen pattern's index, an integer per OFDM symbol."""

    def _num_patterns(self) -> int:
        raise NotImplementedError

    def _steps(self, num_subcarriers: int) -> tuple[np.ndarray, int]:
        """`[patterns, subcarriers]` phases in whole steps, and the steps in a turn."""
        raise NotImplementedError

    def _table(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """The steps, and the I/Q factor of each. Graphs hold these, a quarter of `patterns`."""
        steps, count = self._steps(grid.num_subcarriers)
        return steps.astype("int16"), pairs(np.exp(2j * np.pi * np.arange(count) / count))

    @property
    def needs(self) -> tuple[str, ...]:
        return ("side_information",)

    def side_information_bits(self) -> int:
        return math.ceil(math.log2(self._num_patterns()))

    def patterns(self, grid: Grid) -> np.ndarray:
        """The factors on the subcarriers, as I/Q `[patterns, subcarriers, 2]`."""
        steps, factors = self._table(grid)
        return factors[steps]

    def encoder(self, grid: Grid) -> Coder:
        steps, factors = self._table(grid)
        num_patterns, count = steps.shape

        def encode(symbols: Tensor) -> tuple[Tensor, Tensor]:
            rows = for_fft(ops.stop_gradient(ops.reshape(symbols, (-1, count, 2))))
            table = ops.convert_to_tensor(steps)

            def peaks(group: Tensor) -> Tensor:
                turned = multiply(rows, for_fft(_look_up(factors, group)))
                return ops.max(squared_magnitude(modulate(turned, grid.oversampling)), axis=-1)

            size = _group_size(num_patterns, (rows.shape[0] or USUAL_BATCH_SIZE) * count)
            groups = ops.reshape(table, (-1, size, 1, count))
            # LiteRT can run neither this loop on a free batch size, nor `argmin`.
            every_peak = peaks(table[:, None]) if is_without_fft() else ops.map(peaks, groups)
            lowest = ops.top_k(-ops.transpose(ops.reshape(every_peak, (num_patterns, -1))), 1)[1]
            best = ops.reshape(ops.cast(lowest, "int32"), ops.shape(symbols)[:-2])
            return multiply(symbols, _look_up(factors, ops.take(table, best, axis=0))), best

        return encode

    def decoder(self, grid: Grid) -> Coder:
        steps, factors = self._table(grid)
        message = f"Expected `side_information` to hold integers from 0 to {len(steps) - 1}."

        def decode(subcarriers: Tensor, noise_power: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
            index = ops.clip(ops.cast(side, "int32"), 0, len(steps) - 1)
            is_valid = ops.equal(ops.cast(index, "float32"), ops.cast(side, "float32"))
            pattern = _look_up(factors, ops.take(steps, index, axis=0))
            pattern = require(is_valid[..., None, None], pattern, message)
            return multiply(subcarriers, conjugate(pattern)), noise_power

        return decode


def _look_up(factors: np.ndarray, steps: Tensor) -> Tensor:
    return ops.take(factors, ops.cast(steps, "int32"), axis=0)


@register
@dataclasses.dataclass(frozen=True)
class SelectedMapping(_PhaseSelection):
    """Selected mapping (SLM): random sequences of QPSK phases, of which the first is all ones.

    Args:
        num_sequences: How many to try, at most 4,096. Huleihel et al. use 128.
        seed: Chooses the sequences.
    """

    num_sequences: int = 128
    seed: int = 0

    def __post_init__(self) -> None:
        checks.integer("num_sequences", self.num_sequences, 1, MAX_PATTERNS)
        checks.integer("seed", self.seed, 0)

    def _num_patterns(self) -> int:
        return self.num_sequences

    def _steps(self, num_subcarriers: int) -> tuple[np.ndarray, int]:
        # NumPy promises never to change `RandomState`, so saved links keep their sequences.
        generator = np.random.RandomState(self.seed)
        steps = generator.randint(4, size=(self.num_sequences, num_subcarriers))
        steps[0] = 0
        return steps, 4


@register
@dataclasses.dataclass(frozen=True)
class PartialTransmitSequences(_PhaseSelection):
    """Partial transmit sequences (PTS): every way to rotate blocks of adjacent subcarriers.

    Args:
        num_blocks: The number of blocks. The first is not rotated.
        num_phases: The evenly spaced phases that a block can take.
            `num_phases ** (num_blocks - 1)` is at most 4,096.
    """

    num_blocks: int = 4
    num_phases: int = 4

    def __post_init__(self) -> None:
        checks.integer("num_blocks", self.num_blocks, 2, 13)
        checks.integer("num_phases", self.num_phases, 2)
        checks.integer("num_phases ** (num_blocks - 1)", self._num_patterns(), 2, MAX_PATTERNS)

    def _num_patterns(self) -> int:
        return self.num_phases ** (self.num_blocks - 1)

    def _steps(self, num_subcarriers: int) -> tuple[np.ndarray, int]:
        checks.integer("num_subcarriers", num_subcarriers, self.num_blocks)
        choices = [[0]] + [list(range(self.num_phases))] * (self.num_blocks - 1)
        block = np.arange(num_subcarriers) * self.num_blocks // num_subcarriers
        return np.array(list(itertools.product(*choices)))[:, block], self.num_phases
