"""Bits to samples with SLM and with clipping and filtering, beside NumPy in single precision."""

import functools
from collections.abc import Iterator

import numpy as np

from benchmarks.speed.timing import Race, check_agreement
from keras_noma_papr import ClipAndFilter, OFDMLink, SelectedMapping

PASSES, CLIPPING_DB = 8, 3.0


def to_symbols(bits: np.ndarray) -> np.ndarray:
    return ((1 - 2 * bits.astype("float32")) * 0.5**0.5).view("complex64")


def to_samples(x: np.ndarray) -> np.ndarray:
    count = x.shape[-1]
    bins = np.zeros((*x.shape[:-1], 4 * count), "complex64")
    bins[..., : count // 2], bins[..., -count // 2 :] = x[..., count // 2 :], x[..., : count // 2]
    return np.fft.ifft(bins, norm="forward", out=bins)


def power(x: np.ndarray) -> np.ndarray:
    return x.real**2 + x.imag**2


def selected_mapping(bits: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    symbols = to_symbols(bits)
    peaks = [power(to_samples(symbols * pattern)).max(axis=-1) for pattern in patterns]
    return to_samples(symbols * patterns[np.argmin(peaks, axis=0)])


def clip_and_filter(bits: np.ndarray) -> np.ndarray:
    x, half = to_samples(to_symbols(bits)), bits.shape[-1] // 4
    for _ in range(PASSES):
        powers = power(x)
        mean = powers.mean(axis=-1, keepdims=True)
        x *= np.sqrt(np.minimum(1 / mean, 10 ** (CLIPPING_DB / 10) / (powers + 1e-12)))
        np.fft.fft(x, out=x)[:, half:-half] = 0
        np.fft.ifft(x, out=x)
    return x


def races() -> Iterator[Race]:
    for count, batch in ((72, 1024), (3276, 32)):
        slm = OFDMLink(SelectedMapping(128), count)
        patterns = slm.waveform.patterns(slm.grid).view("complex64")[..., 0]
        clipped = OFDMLink(ClipAndFilter(CLIPPING_DB, PASSES), count)
        bits = slm.random_bits(batch, seed=0)
        for name, link, numpy in (
            ("SLM, 128 sequences", slm, functools.partial(selected_mapping, bits, patterns)),
            (
                f"Clip and filter, {PASSES} passes",
                clipped,
                functools.partial(clip_and_filter, bits),
            ),
        ):
            ours = functools.partial(link.transmitter.predict_on_batch, bits)
            samples = ours()[0] if link is slm else ours()
            # Peaks are compared, since rounding may break a tie between sequences either way.
            pair = power(samples.view("complex64")[..., 0]), power(numpy())
            check_agreement(*(powers.max(axis=-1) / powers.mean() for powers in pair))
            yield Race(f"{name}, {batch} x {count}", ours, {"NumPy": numpy}, target=2)
