"""Fits a feed-forward predistorter, by iterative learning control (ILC)."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.captures import least_squares
from keras_noma_papr.captures.files import as_recording
from keras_noma_papr.captures.fitting import MIN_SAMPLES, AmplifierFit
from keras_noma_papr.evaluation.alignment import EDGE, MIN_CORRELATION
from keras_noma_papr.evaluation.recording import Recording, as_samples, one_rate
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.predistorters.feed_forward import (
    FeedForwardPredistorter,
    PolynomialPredistorter,
    TablePredistorter,
)
from keras_noma_papr.ops.blocks import run_periodic
from keras_noma_papr.ops.iq import TINY
from keras_noma_papr.ops.units import to_db

Bench = Callable[[np.ndarray], np.ndarray]

# The terms to choose from, as rows of (signal delay, envelope delay, envelope power).
STATIC = [(0, 0, k) for k in range(9)]
LINEAR = [(d, d, 0) for d in range(-24, 41) if d]
CROSS = [
    (d, d + lag, k)
    for d, lag, k in itertools.product(range(-3, 17), range(-3, 4), range(1, 5))
    if d or lag
]
CANDIDATES = {
    "generalized": np.array(STATIC + LINEAR + CROSS),
    "memory_polynomial": np.array(STATIC + LINEAR + [own for own in CROSS if own[0] == own[1]]),
}

# A longer signal is fitted on so many samples around its highest peak.
MOST_SAMPLES = 2**16
MOST_COEFFICIENTS = 1024

ITERATIONS, FIRST_STEP = 20, 0.8

# The share of the amplifier's highest output to ask for. All of it would need endless drive.
HEADROOM = 0.98

# Without a recorded range, a model is driven up to this many times its saturating input.
OVERDRIVE = 2.0

# The penalty on a table's second differences, which fills the entries that few samples reach.
SMOOTHING = 1e-5


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PredistortionReport(Result):
    """What a predistorter does on the signal that it was fitted for.

    Attributes:
        plain_nmse_db: Without it, the power of all that one complex gain does not explain.
        nmse_db: The same with it.
        power_change_db: The mean output power with it, over that without.
    """

    model: str
    num_coefficients: int
    plain_nmse_db: float
    nmse_db: float
    power_change_db: float


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Coefficients(Result):
    """A predistorter's coefficients, for a radio. Each is `(i + 1j * q) * 2**-fraction_bits`.

    A polynomial has `delay`, `envelope_delay` and `power`, and a table has `amplitude`. They act
    on the input over `max_input`.
    """

    i: np.ndarray
    q: np.ndarray
    fraction_bits: int
    max_input: float
    delay: Any = None
    envelope_delay: Any = None
    power: Any = None
    amplitude: Any = None


@dataclasses.dataclass(frozen=True, eq=False)
class PredistorterFit:
    """A fitted `predistorter`, which is a layer, and the `report` on it."""

    predistorter: FeedForwardPredistorter
    report: PredistortionReport

    def coefficients(self, bits: int = 16) -> Coefficients:
        """In fixed point, as a table that saves to CSV or JSON."""
        layer = self.predistorter
        integers, fraction_bits = layer.fixed_point(bits)
        i, q = integers.T
        table = functools.partial(Coefficients, i, q, fraction_bits, layer.max_input)
        if isinstance(layer, PolynomialPredistorter):
            return table(*layer.terms.T)
        return table(amplitude=np.linspace(0, 1, len(integers)))


def fit_predistorter(
    amplifier: AmplifierFit | Amplifier | Bench,
    signal: Any,
    sample_rate: float | None = None,
    model: str = "generalized",
    num_coefficients: int = 50,
    *,
    gain: complex | None = None,
    max_output: float | None = None,
) -> PredistorterFit:
    """Learns the input that makes the amplifier linear for `signal`, and fits a layer to that.

    If the layer would leave more distortion than none, it gets coefficients that change nothing.

    Args:
        amplifier: A fit or a model; or a function that plays complex samples on a bench, and
            returns the output, aligned with them.
        signal: An array, a `Recording` or a file, at the drive of use and with its highest peaks.
        sample_rate: In hertz, unless the signal or the amplifier has one. A table needs none.
        model: `"generalized"` or `"memory_polynomial"`, whose terms are chosen among several
            hundred; or `"table"`, without memory.
        num_coefficients: Complex ones.
        gain: That of predistorter and amplifier together. By default it is the amplifier's mean
            gain, or less if the signal's peak would not fit.
        max_output: The highest amplitude to drive the amplifier with. By default it is a model's
            `max_input` or twice its saturating input, and on a bench the signal's peak.

    >>> x = np.random.default_rng(0).normal(0, 0.1, (8192, 2))
    >>> report = captures.fit_predistorter(SalehAmplifier(), x, model="table").report
    >>> round(report.plain_nmse_db), report.nmse_db < -60
    (-24, True)
    """
    checks.one_of("model", model, [*CANDIDATES, "table"])
    count = checks.integer("num_coefficients", num_coefficients, 2, MOST_COEFFICIENTS)
    amplifier = amplifier.amplifier if isinstance(amplifier, AmplifierFit) else amplifier
    checks.instance("amplifier", amplifier, Callable, "a fit, an Amplifier or a function")
    recording = as_recording("signal", signal)
    needs_rate = model != "table" or getattr(amplifier, "sample_rate", None)
    rate = one_rate(sample_rate, recording, amplifier) if needs_rate else 1.0
    x = _around_peak(recording.samples)
    amplify = _as_function(amplifier)
    peak = float(abs(x).max())
    limit = checks.optional_positive("max_output", max_output) or _highest_drive(amplifier, peak)

    plain = amplify(x)
    own_gain, plain_db = _gain_and_nmse_db(x, plain)
    if plain_db > to_db(1 / MIN_CORRELATION**2 - 1):
        raise ValueError("Expected `amplifier` to return a copy of its input, with no delay.")
    if gain is None:
        reachable = HEADROOM * abs(amplify(x * (limit / peak))).max() / peak
        gain = own_gain * min(1, reachable / abs(own_gain))
    checks.positive("gain", abs(gain))
    ideal = _learned_input(amplify, x, gain, own_gain, limit)

    layer: FeedForwardPredistorter
    if model == "table":
        layer = TablePredistorter(_table(x / peak, ideal / peak, count), peak, limit)
        unchanged = TablePredistorter([1, 1], peak)
    else:
        chosen = least_squares.select(x / peak, ideal / peak, CANDIDATES[model], count)
        layer = PolynomialPredistorter(*chosen, rate, peak, limit)
        unchanged = PolynomialPredistorter([(0, 0, 0)], [1], rate, peak)
    output = amplify(run_periodic(layer, x))
    if not (error_db := _gain_and_nmse_db(x, output)[1]) < plain_db:
        layer, output, error_db = unchanged, plain, plain_db
    change_db = float(to_db(np.sum(abs(output) ** 2) / np.sum(abs(plain) ** 2)))
    size = len(layer.coefficients)
    return PredistorterFit(layer, PredistortionReport(model, size, plain_db, error_db, change_db))


def apply(layer: keras.Layer, signal: Any) -> Recording:
    """A looping signal of any length through a predistorter, an amplifier or another layer.

    The layer's memory must end within its `reach`, or without one within 64 samples.
    """
    recording = as_recording("signal", signal)
    has_rate = getattr(layer, "sample_rate", None)
    rate = one_rate(None, recording, layer) if has_rate else recording.sample_rate
    return Recording(run_periodic(layer, recording.samples), rate)


def _around_peak(x: np.ndarray) -> np.ndarray:
    checks.integer("the signal's number of samples", len(x), MIN_SAMPLES)
    start = np.clip(np.argmax(abs(x)) - MOST_SAMPLES // 2, 0, max(0, len(x) - MOST_SAMPLES))
    return x[start : start + MOST_SAMPLES]


def _as_function(amplifier: Any) -> Bench:
    if isinstance(amplifier, keras.Layer):
        return functools.partial(run_periodic, amplifier)

    def amplify(x: np.ndarray) -> np.ndarray:
        y = as_samples("the amplifier's output", amplifier(x))
        checks.one_of("the length of the amplifier's output", len(y), [len(x)])
        return y

    return amplify


def _highest_drive(amplifier: Any, peak: float) -> float:
    if not isinstance(amplifier, Amplifier):
        return peak
    return getattr(amplifier, "max_input", OVERDRIVE * amplifier.input_saturation)


def _gain_and_nmse_db(x: np.ndarray, y: np.ndarray) -> tuple[complex, float]:
    x, y = x[EDGE:-EDGE], y[EDGE:-EDGE]
    gain = complex(np.vdot(x, y) / np.vdot(x, x))
    return gain, float(to_db(np.sum(abs(y / gain - x) ** 2) / np.sum(abs(x) ** 2) + TINY))


def _learned_input(
    amplify: Bench, x: np.ndarray, gain: complex, own_gain: complex, limit: float
) -> np.ndarray:
    """Feeds the output's error back into the input. A step that does harm is halved."""

    def tried(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        u = u * (limit / np.maximum(abs(u), limit))
        return u, gain * x - amplify(u)

    best, error = tried(x * (gain / own_gain))
    step = FIRST_STEP
    for _ in range(ITERATIONS):
        u, left = tried(best + step * error / own_gain)
        if np.linalg.norm(left) < np.linalg.norm(error):
            best, error = u, left
        else:
            step /= 2
    return best


def _table(x: np.ndarray, wanted: np.ndarray, size: int) -> np.ndarray:
    """The gains at `size` even amplitudes from 0 to 1 that take `x` closest to `wanted`."""
    from scipy.interpolate import BSpline

    knots = np.r_[0, np.linspace(0, 1, size), 1]
    basis = BSpline.design_matrix(abs(x).clip(max=1), knots, 1) * x[:, None]
    gram = (basis.conj().T @ basis).toarray()
    bends = np.diff(np.eye(size), 2, axis=0)
    penalty = SMOOTHING * gram.diagonal().real.mean() * bends.T @ bends
    return np.linalg.lstsq(gram + penalty, basis.conj().T @ wanted)[0]
