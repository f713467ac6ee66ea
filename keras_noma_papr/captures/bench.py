"""A user's function that plays samples through hardware, made repeatable."""

from collections.abc import Callable

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.alignment import delayed
from keras_noma_papr.evaluation.recording import as_samples

Bench = Callable[[np.ndarray], np.ndarray]

# In samples. A smaller delay is part of the amplifier's response, which a predistorter undoes.
LEAST_DELAY = 0.25


def steadied(bench: Bench, x: np.ndarray) -> Bench:
    """`bench` without the delay that it has for the looping signal `x`, and in phase with `x`."""

    def captured(u: np.ndarray) -> np.ndarray:
        y = as_samples("the amplifier's output", bench(u))
        checks.one_of("the length of the amplifier's output", len(y), [len(u)])
        return y

    delay = _delay(x, captured(x))

    def amplify(u: np.ndarray) -> np.ndarray:
        y = delayed(captured(u), -delay)
        return y * np.exp(-1j * np.angle(np.vdot(x, y)))

    return amplify


def _delay(x: np.ndarray, y: np.ndarray) -> float:
    from scipy.optimize import minimize_scalar

    correlation = np.fft.ifft(np.fft.fft(y) * np.fft.fft(x).conj())
    whole = int(np.argmax(abs(correlation)))
    near = np.roll(y, -whole)
    fraction = minimize_scalar(lambda own: -abs(np.vdot(x, delayed(near, -own))), bounds=(-1, 1)).x
    whole -= len(x) * (whole > len(x) // 2)
    return whole + float(fraction) * (abs(fraction) > LEAST_DELAY)
