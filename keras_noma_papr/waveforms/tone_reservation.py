import dataclasses

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import repeat
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.envelope import clip
from keras_noma_papr.ops.iq import nonzero, squared_magnitude
from keras_noma_papr.ops.ofdm import demodulate, modulate
from keras_noma_papr.ops.units import from_db
from keras_noma_papr.waveforms.base import Coder, Waveform
from keras_noma_papr.waveforms.grid import Grid

RANDOM_SETS = 256


@register
@dataclasses.dataclass(frozen=True)
class ToneReservation(Waveform):
    """Gives up some subcarriers to a signal that cancels the peaks, and leaves the data as it is.

    Each pass projects what exceeds the clipping level onto the reserved tones, and subtracts the
    multiple of it that best cancels those peaks.

    Args:
        num_reserved: The number of tones that carry no data.
        clipping_ratio_db: The level to cancel down to, over the data's mean power.
        passes: The number of passes.
    """

    num_reserved: int = 8
    clipping_ratio_db: float = 4.0
    passes: int = 8

    def __post_init__(self) -> None:
        checks.integer("num_reserved", self.num_reserved)
        checks.number("clipping_ratio_db", self.clipping_ratio_db, -30, 60)
        checks.integer("passes", self.passes)

    def num_symbols(self, grid: Grid) -> int:
        checks.integer("num_reserved", self.num_reserved, 1, grid.num_subcarriers - 1)
        return grid.num_subcarriers - self.num_reserved

    def reserved_tones(self, grid: Grid) -> np.ndarray:
        """A mask of the subcarriers: of some fixed random sets, the one with the sharpest pulse."""
        count = grid.num_subcarriers
        generator = np.random.RandomState(0)
        orders = np.array([generator.permutation(count) for _ in range(RANDOM_SETS)])
        masks = orders >= self.num_symbols(grid)
        sidelobes = np.abs(np.fft.rfft(masks))[:, 1:].max(axis=1)
        return masks[np.argmin(sidelobes.round(6))]

    def encoder(self, grid: Grid) -> Coder:
        reserved = self.reserved_tones(grid)
        oversampling = grid.oversampling
        source = np.maximum(np.cumsum(~reserved) - 1, 0).astype("int32")
        mask = reserved[:, None].astype("float32")
        level = from_db(self.clipping_ratio_db / 2) * float(np.mean(~reserved)) ** 0.5

        def one_pass(subcarriers: Tensor) -> Tensor:
            x = modulate(subcarriers, oversampling)
            excess = x - clip(x, level)
            tones = ops.multiply(demodulate(excess, oversampling), mask)
            is_peak = ops.cast(squared_magnitude(x) > level**2, "float32")[..., None]
            at_peaks = modulate(tones, oversampling) * is_peak
            overlap = ops.sum(excess * at_peaks, axis=(-2, -1), keepdims=True)
            energy = ops.sum(at_peaks * at_peaks, axis=(-2, -1), keepdims=True)
            # The step that is best for these peaks raises new ones; half of it converges.
            return subcarriers - tones * (0.5 * overlap / nonzero(energy))

        def encode(symbols: Tensor) -> Tensor:
            data = ops.multiply(ops.take(symbols, source, axis=-2), 1 - mask)
            return repeat(one_pass, self.passes, data)

        return encode

    def decoder(self, grid: Grid) -> Coder:
        data_tones = np.flatnonzero(~self.reserved_tones(grid)).astype("int32")

        def decode(subcarriers: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
            per_tone = noise_power * ops.ones(grid.num_subcarriers, "float32")
            return ops.take(subcarriers, data_tones, -2), ops.take(per_tone, data_tones, -1)

        return decode
