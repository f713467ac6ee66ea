"""Where a link's pilots lie, and what they are."""

import dataclasses
import functools

import numpy as np

from keras_noma_papr.waveforms.base import Waveform
from keras_noma_papr.waveforms.grid import Grid

# A pilot is done when a hard limiter would move no more than this share of its power out of band.
LEAKAGE, MOST_PASSES = 1e-5, 500
OVERSAMPLING, MOMENTUM = 4, 0.9


@dataclasses.dataclass(frozen=True, eq=False)
class Pilots:
    """Complex `values` `[symbols, tones]`, on these OFDM `symbols` and these subcarriers."""

    values: np.ndarray
    symbols: tuple[int, ...]
    tones: np.ndarray

    @property
    def amplitudes(self) -> np.ndarray:
        """Of each tone, over their RMS value."""
        return abs(self.values[0]) / np.sqrt(np.mean(abs(self.values[0]) ** 2))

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
    if waveform.has_own_pilots and dmrs.config_type == 1:  # only its tones are evenly spaced
        return Pilots(abs(values) * constant_envelope(len(tones)), dmrs.symbols, tones)
    return Pilots(values * waveform.shaping(grid)[tones], dmrs.symbols, tones)


@functools.cache
def constant_envelope(count: int) -> np.ndarray:
    """Evenly spaced tones of mean power 1, which a saturated amplifier leaves nearly unchanged.

    They are a chirp, hard-limited and filtered until its PAPR is about 0.2 dB.
    """
    tones = previous = np.exp(1j * np.pi * (np.arange(count) - (count - 1) / 2) ** 2 / count)
    for _ in range(MOST_PASSES):
        samples = np.fft.ifft(tones + MOMENTUM * (tones - previous), OVERSAMPLING * count)
        spectrum = np.fft.fft(np.exp(1j * np.angle(samples)), norm="forward")
        tones, previous = spectrum[:count] * count**0.5, tones
        if np.sum(abs(spectrum[count:]) ** 2) < LEAKAGE:
            break
    return tones / np.sqrt(np.mean(abs(tones) ** 2))
