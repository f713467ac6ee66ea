"""OFDM symbols as one continuous signal. This is for measurement, in complex NumPy arrays."""

from collections.abc import Sequence

import numpy as np

from keras_noma_papr.ops.fourier import centred


def symbol_window(length: int, crossfade: int) -> np.ndarray:
    """`length + crossfade` weights with raised-cosine ends, which sum to 1 where they overlap."""
    ramp = np.sin(np.pi / 2 * (np.arange(crossfade) + 0.5) / max(crossfade, 1)) ** 2
    return np.r_[ramp, np.ones(length - crossfade), ramp[::-1]]


def join(subcarriers: np.ndarray, size: int, prefixes: Sequence[int], crossfade: int) -> np.ndarray:
    """Subcarriers `[S, N]` to a stream. The last symbol fades into the first, so it can loop."""
    count = subcarriers.shape[1]
    half = crossfade // 2
    stream = np.zeros(len(prefixes) * size + sum(prefixes), "complex64")
    start = 0
    bins = np.zeros(size, complex)
    for row, prefix in zip(subcarriers, prefixes, strict=True):
        bins[centred(count)] = row / count**0.5
        times = np.arange(-prefix - half, size + half)
        symbol = np.fft.ifft(bins, norm="forward")[times % size]
        start += prefix
        stream[(start + times) % len(stream)] += symbol * symbol_window(prefix + size, crossfade)
        start += size
    return stream


def split(
    stream: np.ndarray, count: int, size: int, prefixes: Sequence[int], early: int
) -> np.ndarray:
    """The inverse of `join`, from FFTs that start `early` samples inside each prefix."""
    starts = np.cumsum(np.add(prefixes, size)) - size - early
    symbols = np.roll(stream[starts[:, None] + np.arange(size)], -early, axis=1)
    return np.fft.fft(symbols, norm="forward")[:, centred(count)] * count**0.5
