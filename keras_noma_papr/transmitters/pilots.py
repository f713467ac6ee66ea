"""Where a link's pilots lie, and what they are."""

import dataclasses

import numpy as np

from keras_noma_papr.waveforms.base import Waveform
from keras_noma_papr.waveforms.grid import Grid


@dataclasses.dataclass(frozen=True, eq=False)
class Pilots:
    """Complex `values` `[symbols, tones]`, on these OFDM `symbols` and these subcarriers."""

    values: np.ndarray
    symbols: tuple[int, ...]
    tones: np.ndarray

    def on_subcarriers(self, count: int) -> np.ndarray:
        """The whole pilot symbols `[symbols, count]`."""
        grid = np.zeros((len(self.symbols), count), complex)
        grid[:, self.tones] = self.values
        return grid


def pilots_of(waveform: Waveform, grid: Grid) -> Pilots:
    """A slot's DMRS. Without a slot, a symbol of its own: a chirp with a PAPR of about 2.6 dB."""
    if grid.slot is None:
        tones = np.arange(grid.num_subcarriers)
        return Pilots(np.exp(1j * np.pi * tones**2 / len(tones))[None], (0,), tones)
    dmrs = grid.slot.dmrs
    tones = dmrs.tones(grid.slot.num_blocks)
    values = dmrs.values(grid.slot.blocks, waveform.is_single_carrier)
    return Pilots(values * waveform.shaping(grid)[tones], dmrs.symbols, tones)
