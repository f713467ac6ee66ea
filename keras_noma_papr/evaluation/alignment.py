"""Lines up a recorded output with its input or reference, and removes the bench's faults."""

import dataclasses
import math

import numpy as np

# Samples at each end of a record that are not used, since their past or future is missing.
EDGE = 64

# The correlation of related recordings: even a hard limiter keeps 0.89.
MIN_CORRELATION = 0.6

# The most samples in one estimate. The first is made on so many in a row.
WINDOW = 2**14

# A fault is removed if that lowers the error of a small model by this share.
LEAST_SHARE = 0.02
REFINEMENTS, SPAN_GROWTH = 2, 4

# That model: linear taps, and powers of the envelope at three delays.
TAPS, DELAYS, POWERS = range(-6, 7), (-1, 0, 1), range(1, 7)
OVERSAMPLING, SPLINE_ORDER = 2, 5
NEAR = 2  # samples


@dataclasses.dataclass(frozen=True)
class Faults:
    """How the output was recorded. Sample `n` of the input lies at `n * (1 + clock) + delay`.

    Attributes:
        turn: The carrier offset, in radians a sample.
        dc, image: The constant in the output, and the factor on its conjugate.
    """

    delay: float
    clock: float = 0.0
    turn: float = 0.0
    dc: complex = 0j
    image: complex = 0j


def find_faults(x: np.ndarray, signal: "Interpolated", usable: np.ndarray) -> Faults:
    """From the samples of `x` at the indices `usable`, in spans that grow as the clock is found."""
    y = signal.samples
    start = int(usable[0])
    span = WINDOW
    faults = _acquire(x, y, start)
    usable = usable[overlaps(usable, len(x), len(y), faults)]
    if len(usable) < 8 * EDGE:
        raise ValueError("Expected the two signals to overlap more. Record them together.")
    start = int(usable[0])
    faults = _with_best_delay(x, signal, usable[:WINDOW], faults)
    while True:
        indices = usable[(usable < start + span) & overlaps(usable, len(x), len(y), faults)]
        indices = indices[:: math.ceil(len(indices) / WINDOW) or 1]
        for _ in range(REFINEMENTS):
            faults = _refined(x, signal, indices, faults)
        if start + span > usable[-1]:
            break
        span *= SPAN_GROWTH
    return _with_best_delay(x, signal, indices, faults)


def overlaps(indices: np.ndarray, num_inputs: int, num_outputs: int, faults: Faults) -> np.ndarray:
    places = indices * (1 + faults.clock) + faults.delay
    has_neighbours = (indices >= max(TAPS)) & (indices < num_inputs + min(TAPS))
    return has_neighbours & (places >= 0) & (places <= num_outputs - 1)


class Interpolated:
    """A recorded output between its samples, to about -70 dB."""

    def __init__(self, y: np.ndarray) -> None:
        from scipy.ndimage import spline_filter1d
        from scipy.signal import resample

        self.samples = y
        self.spline = spline_filter1d(
            resample(y, OVERSAMPLING * len(y)), SPLINE_ORDER, output=complex
        )

    def raw(self, places: np.ndarray) -> np.ndarray:
        from scipy.ndimage import map_coordinates

        options = {"order": SPLINE_ORDER, "mode": "mirror", "prefilter": False}
        return map_coordinates(self.spline, [OVERSAMPLING * places], **options)

    def cleaned(self, indices: np.ndarray, faults: Faults, later: float = 0.0) -> np.ndarray:
        """What belongs to these samples of the input, without the faults."""
        places = indices * (1 + faults.clock) + faults.delay + later
        y = self.raw(places)
        return (y - faults.dc - faults.image * y.conj()) * np.exp(-1j * faults.turn * places)


def _acquire(x: np.ndarray, y: np.ndarray, start: int) -> Faults:
    correlation, faults = _best_match(x, y, start)
    if not correlation >= MIN_CORRELATION:
        cause = "Check that they are of one signal, at one sample rate."
        if _best_match(x, y.conj(), start)[0] >= MIN_CORRELATION:
            cause = "I and Q are swapped in one of them, or its spectrum is inverted."
        raise ValueError(
            f"Expected the output to be a copy of the input, but they are unrelated: their "
            f"correlation is at most {correlation:.2f}. {cause}"
        )
    return faults


def _best_match(x: np.ndarray, y: np.ndarray, start: int) -> tuple[float, Faults]:
    """The whole lag and the carrier offset with the highest correlation."""
    from scipy.signal import correlate

    x, y = x[start:] - x.mean(), y - y.mean()
    # The product of near samples does not turn with a carrier offset.
    products = [own[NEAR:] * own[:-NEAR].conj() for own in (x, y)]
    found = [(0.0, Faults(0))]
    for reference, recorded in [(x, y), [own - own.mean() for own in products]]:
        peak = np.argmax(abs(correlate(recorded, reference[: 4 * WINDOW], method="fft")))
        lag = int(peak) - (len(reference[: 4 * WINDOW]) - 1)
        count = min(len(x) - max(-lag, 0), len(y) - max(lag, 0), WINDOW)
        ours, theirs = x[max(-lag, 0) :][:count], y[max(lag, 0) :][:count]
        spectrum = abs(np.fft.fft(theirs * ours.conj(), 16 * WINDOW))
        energy = np.linalg.norm(ours) * np.linalg.norm(theirs)
        turn = 2 * np.pi * np.fft.fftfreq(len(spectrum))[np.argmax(spectrum)]
        if energy and count >= 8 * EDGE:
            found.append((spectrum.max() / energy, Faults(lag - start, turn=turn)))
    return max(found, key=lambda own: own[0])


def _refined(x: np.ndarray, signal: Interpolated, indices: np.ndarray, faults: Faults) -> Faults:
    """One Gauss-Newton step. A fault that explains nothing is set to exactly 0."""
    y = signal.cleaned(indices, faults)
    time = indices - indices.mean()
    slope = (signal.cleaned(indices, faults, 0.05) - signal.cleaned(indices, faults, -0.05)) / 0.1
    places = indices * (1 + faults.clock) + faults.delay
    back = np.exp(-1j * faults.turn * places)
    # How the cleaned output falls as each fault's estimate grows.
    effects = np.array([-time * slope, 1j * time * y, back, signal.raw(places).conj() * back]).T
    scaled = x / np.max(abs(x[indices]))
    terms = [scaled[indices - d] for d in TAPS]
    terms += [scaled[indices - d] * abs(scaled[indices - d]) ** k for d in DELAYS for k in POWERS]
    basis = np.linalg.qr(np.array(terms).T)[0]
    effects, error = (own - basis @ (basis.conj().T @ own) for own in (effects, y))
    norms = np.linalg.norm(effects, axis=0)
    steps = np.linalg.lstsq(effects / norms, error)[0] / norms
    left = np.linalg.norm(error - effects @ steps)
    steps[:2] = steps[:2].real
    totals = steps + np.array([faults.clock, faults.turn, faults.dc, faults.image])
    clock, turn, dc, image = np.where(abs(totals) * norms > LEAST_SHARE**0.5 * left, totals, 0)
    delay = faults.delay - (clock.real - faults.clock) * indices.mean()
    return Faults(float(delay), float(clock.real), float(turn.real), complex(dc), complex(image))


def _with_best_delay(
    x: np.ndarray, signal: Interpolated, indices: np.ndarray, faults: Faults
) -> Faults:
    """The delay with the highest correlation, to a thousandth of a sample."""
    from scipy.optimize import minimize_scalar

    def mismatch(later: float) -> float:
        y = signal.cleaned(indices, faults, later)
        return float(-abs(np.vdot(x[indices], y)) / np.linalg.norm(y))

    best = minimize_scalar(mismatch, bounds=(-2, 2), options={"xatol": 1e-3})
    return dataclasses.replace(faults, delay=faults.delay + float(best.x))


def delayed(x: np.ndarray, delay: float) -> np.ndarray:
    """`x`, taken as periodic, later by any number of samples."""
    if not delay:
        return x
    return np.fft.ifft(np.fft.fft(x) * np.exp(-2j * np.pi * np.fft.fftfreq(len(x)) * delay))
