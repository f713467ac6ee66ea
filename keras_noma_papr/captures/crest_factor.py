"""Crest factor reduction (CFR) of a continuous signal, on one carrier or several."""

from collections.abc import Callable
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.captures.files import as_recording
from keras_noma_papr.evaluation.recording import Recording, is_active, one_rate
from keras_noma_papr.ops.units import from_db

# The filter falls by this much within this share of the narrowest carrier, inside its edges.
STOPBAND_DB, TRANSITION = 70.0, 0.05

MOST_PASSES = 100

# Carriers with less of the signal's power than this are not the signal's.
LEAST_SHARE = 0.25


def clip_and_filter(
    signal: Any, papr_db: float, carriers: Any, sample_rate: float | None = None, passes: int = 8
) -> Recording:
    """Clips the signal, and keeps only that part of the change which lies on its carriers.

    So nothing is added outside them, and the price is EVM. The signal is taken to loop.

    Args:
        signal: An array, a `Recording` or a file. To show its peaks, it needs a sample rate of
            3 to 4 times the span of its carriers.
        papr_db: The level to clip at, over the mean power. Peaks grow back a little above it.
        carriers: In hertz, the occupied bandwidth of one carrier at DC, or a list of pairs
            `(centre, bandwidth)`.
        sample_rate: In hertz, unless the signal has one.
        passes: How often to repeat it.

    >>> sent = evaluation.stream(OFDMLink(num_subcarriers=300), standards.NRCarrier(5e6, 15e3))
    >>> round(evaluation.papr_ccdf(captures.clip_and_filter(sent, 7, 4.5e6)).at(1e-4))
    7
    """

    def correction(excess: np.ndarray, taps: np.ndarray) -> np.ndarray:
        filtered = _filtered(excess, taps)
        # The filter leaves only a part of each peak's excess, so this scales it up again.
        return filtered * (np.vdot(excess, excess).real / np.vdot(excess, filtered).real)

    return _reduced(correction, signal, papr_db, carriers, sample_rate, passes)


def cancel_peaks(
    signal: Any, papr_db: float, carriers: Any, sample_rate: float | None = None, passes: int = 8
) -> Recording:
    """Subtracts from each peak a pulse that lies on the carriers, and just brings it to the level.

    The arguments are those of `clip_and_filter`.
    """
    from scipy.signal import find_peaks

    def correction(excess: np.ndarray, taps: np.ndarray) -> np.ndarray:
        pulse = taps / taps[len(taps) // 2]
        # Pulses closer than this would add up, and take too much.
        half_width = np.flatnonzero(abs(pulse) > 0.5).max() - len(taps) // 2
        peaks = find_peaks(np.pad(abs(excess), 1), distance=half_width + 1)[0] - 1
        impulses = np.zeros_like(excess)
        impulses[peaks] = excess[peaks]
        return _filtered(impulses, pulse)

    return _reduced(correction, signal, papr_db, carriers, sample_rate, passes)


def _reduced(
    correction: Callable[[np.ndarray, np.ndarray], np.ndarray],
    signal: Any,
    papr_db: float,
    carriers: Any,
    sample_rate: float | None,
    passes: int,
) -> Recording:
    recording = as_recording("signal", signal)
    x = recording.samples
    rate = one_rate(sample_rate, recording)
    ratio = from_db(checks.number("papr_db", papr_db, 1, 30))
    active = is_active(x)
    taps = _carrier_filter(carriers, rate, len(x))
    share = np.sum(abs(_filtered(x, taps)) ** 2) / np.sum(abs(x) ** 2)
    if share < LEAST_SHARE:
        what = f"the bands of the signal, but they hold {share:.0%} of its power"
        raise ValueError(checks.expected("carriers", what, carriers))
    for _ in range(checks.integer("passes", passes, 1, MOST_PASSES)):
        amplitude = abs(x)
        level = np.sqrt(ratio * np.mean(amplitude[active] ** 2))
        if amplitude.max() <= level:
            break
        x = x - correction(x * (1 - level / np.maximum(amplitude, level)), taps)
    return Recording(x, rate)


def _carrier_filter(carriers: Any, rate: float, most_taps: int) -> np.ndarray:
    """The taps of a filter with a gain of 1 on the carriers, and its middle at zero delay."""
    from scipy.signal import firwin, kaiserord

    bands = np.array(carriers if np.ndim(carriers) else [(0, carriers)], float)
    is_paired = bands.ndim == 2 and bands.shape[1] == 2 and np.all(bands[:, 1] > 0)
    if not is_paired or not np.all(abs(bands[:, 0]) + bands[:, 1] / 2 <= rate / 2):
        what = f"a bandwidth, or pairs (centre, bandwidth), in hertz within ±{rate / 2:.6g}"
        raise ValueError(checks.expected("carriers", what, carriers))
    transition = TRANSITION * bands[:, 1].min()
    length, beta = kaiserord(STOPBAND_DB, transition / (rate / 2))
    if length > most_taps:
        what = f"in hertz, and wide enough for a filter within the signal's {most_taps} samples"
        raise ValueError(checks.expected("carriers", what, carriers))
    times = np.arange(-(length // 2), length // 2 + 1) / rate
    filters = [
        firwin(len(times), (width - transition) / 2, window=("kaiser", beta), fs=rate)
        * np.exp(2j * np.pi * centre * times)
        for centre, width in bands
    ]
    return np.sum(filters, axis=0)


def _filtered(x: np.ndarray, taps: np.ndarray) -> np.ndarray:
    from scipy.signal import oaconvolve

    return oaconvolve(np.pad(x, len(taps) // 2, "wrap"), taps, "valid")
