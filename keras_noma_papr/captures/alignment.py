"""Lines up the recordings of an amplifier's input and output."""

import math

import numpy as np

# The correlation of related recordings: even a hard limiter keeps 0.89.
MIN_CORRELATION = 0.6


def find_delay(x: np.ndarray, y: np.ndarray) -> float:
    """The samples by which `y` lags `x`, to a thousandth, up to half their length either way."""
    from scipy.optimize import minimize_scalar

    whole, correlation = _best_lag(x, y)
    if not correlation >= MIN_CORRELATION:
        cause = "Check that they are of one signal, at one sample rate and centre frequency."
        if _best_lag(x, y.conj())[1] >= MIN_CORRELATION:
            cause = "I and Q are swapped in one of them, or its spectrum is inverted."
        raise ValueError(
            f"Expected `outputs` to be an amplified `inputs`, but they are unrelated: their "
            f"correlation is at most {correlation:.2f}. {cause}"
        )
    x, y = aligned(x, y, whole)
    cross, turns = np.fft.fft(y) * np.fft.fft(x).conj(), 2j * np.pi * np.fft.fftfreq(len(x))
    best = minimize_scalar(
        lambda lag: -abs(cross @ np.exp(turns * lag)), bounds=(-1, 1), options={"xatol": 1e-3}
    )
    return whole + float(best.x)


def aligned(x: np.ndarray, y: np.ndarray, delay: float) -> tuple[np.ndarray, np.ndarray]:
    """The parts of both that overlap once `y` is moved back by `delay`."""
    whole = round(delay)
    x, y = x[max(-whole, 0) : len(x) - max(whole, 0)], y[max(whole, 0) : len(y) - max(-whole, 0)]
    return x, delayed(y, whole - delay)


def delayed(x: np.ndarray, delay: float) -> np.ndarray:
    """`x`, taken as periodic, later by any number of samples."""
    if not delay:
        return x
    return np.fft.ifft(np.fft.fft(x) * np.exp(-2j * np.pi * np.fft.fftfreq(len(x)) * delay))


def _best_lag(x: np.ndarray, y: np.ndarray) -> tuple[int, float]:
    from scipy.signal import correlate

    x, y, reach = x - x.mean(), y - y.mean(), len(x) // 2
    products = abs(correlate(y, x, method="fft"))[len(x) - 1 - reach : len(x) + reach]
    lag = int(np.argmax(products)) - reach
    energy = math.prod(np.linalg.norm(part) for part in aligned(x, y, lag))
    return lag, float(products.max() / energy) if energy else 0.0
