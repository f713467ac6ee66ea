"""The EVM of a recording, against the waveform that was played."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.alignment import EDGE, Faults, Interpolated, find_faults, overlaps
from keras_noma_papr.evaluation.power_spectrum import FEWEST_SAMPLES, PowerSpectrum, cross_spectrum
from keras_noma_papr.evaluation.recording import as_samples, is_active, one_rate

# The bins across the sample rate. Each has a gain of its own in the equaliser.
MOST_BINS = 2048

# An equaliser that is fitted on so many windows absorbs under 2% of the error's power.
FEWEST_WINDOWS = 32


def recorded_evm(
    recording: Any,
    reference: Any = None,
    bandwidth: float | None = None,
    sample_rate: float | None = None,
    equalize: bool = False,
) -> float:
    """The error within the band, after the delay, the carrier offset and the clock are removed."""
    from scipy.signal import resample

    if reference is None:
        raise ValueError(checks.expected("reference", "the waveform that was played", None))
    y, x = as_samples("recording", recording), as_samples("reference", reference)
    checks.integer("the number of samples", min(len(x), len(y)), FEWEST_SAMPLES)
    rates = [sample_rate, *(getattr(own, "sample_rate", None) for own in (recording, reference))]
    rate = one_rate(sample_rate, recording) if bandwidth or any(rates[:2]) else 1.0
    if rates[2] and any(rates[:2]):
        x = resample(x, round(len(x) * rate / rates[2]))
    x, y = map(np.concatenate, zip(*_repetitions(x, y), strict=True))

    size = min(MOST_BINS, len(x) // FEWEST_WINDOWS)
    frequency, sent = cross_spectrum(x, x, size, rate)
    shared = cross_spectrum(x, y, size, rate)[1]
    got = cross_spectrum(y, y, size, rate)[1]
    low, high = PowerSpectrum(frequency, sent.real, rate / 2).occupied_band
    in_band = (low <= frequency) & (frequency <= high)
    if bandwidth is not None:
        in_band = abs(frequency) <= checks.number("bandwidth", bandwidth, rate / size, rate) / 2
    sent, shared, got = sent.real[in_band], shared[in_band], got.real[in_band]
    gain = shared.sum() / sent.sum()
    if equalize:  # a bin that carries nothing has no gain of its own
        gain = np.where(sent > sent.mean() / 10, shared / sent, gain)
    error = got / abs(gain) ** 2 - 2 * (shared / gain).real + sent
    return float(np.sqrt(max(error.sum(), 0) / sent.sum()))


def _repetitions(x: np.ndarray, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The reference and its recorded copy, for each time that it was played in a loop."""
    faults, sent, got = _aligned(x, y)
    found = [(sent, got)]
    period = len(x) * (1 + faults.clock)
    for direction in (-1, 1):
        start = faults.delay + direction * period
        # A piece that is too short, or holds something else, ends the loop on this side.
        with contextlib.suppress(ValueError):
            while True:
                first = max(round(start) - EDGE, 0)
                piece = y[first : max(round(start + period) + EDGE, 0)]
                if len(piece) < FEWEST_SAMPLES:
                    break
                own, sent, got = _aligned(x, piece)
                if abs(first + own.delay - start) > EDGE:
                    break
                found.append((sent, got))
                start = first + own.delay + direction * period
    return found


def _aligned(x: np.ndarray, y: np.ndarray) -> tuple[Faults, np.ndarray, np.ndarray]:
    """The samples that both have, at the reference's gain and phase."""
    active = np.flatnonzero(is_active(x))
    signal = Interpolated(y)
    # DC and an I/Q image may be the transmitter's own faults, so they count.
    faults = dataclasses.replace(find_faults(x, signal, active), dc=0j, image=0j)
    kept = active[overlaps(active, len(x), len(y), faults)][EDGE:-EDGE]
    x, y = x[kept], signal.cleaned(kept, faults)
    return faults, x, y * (np.vdot(x, x) / np.vdot(x, y))
