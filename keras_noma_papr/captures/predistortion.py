"""Fits a feed-forward predistorter, by iterative learning control (ILC)."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.captures import least_squares
from keras_noma_papr.captures.bench import Bench, steadied
from keras_noma_papr.captures.files import as_recording
from keras_noma_papr.captures.fitting import MIN_SAMPLES, AmplifierFit
from keras_noma_papr.evaluation.alignment import EDGE, MIN_CORRELATION
from keras_noma_papr.evaluation.recording import Recording, one_rate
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

# A peak so many times above or below the amplifier's range is in other units.
WRONG_SCALE = 1000

LEAST_SHARE_OF_GAIN = 0.9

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


class _Outcome(NamedTuple):
    layer: FeedForwardPredistorter
    output: np.ndarray
    gain: complex
    nmse_db: float


def fit_predistorter(
    amplifier: AmplifierFit | Amplifier | Bench,
    signal: Any,
    sample_rate: float | None = None,
    model: str = "generalized",
    num_coefficients: int = 50,
    *,
    gain: complex | None = None,
    max_output: float | None = None,
    bits: int | None = None,
) -> PredistorterFit:
    """Learns the input that makes the amplifier linear for `signal`, and fits a layer to that.

    If the layer would leave more distortion than none, it becomes a constant gain.

    Args:
        amplifier: A fit or a model; or a function that plays complex samples on a bench, and
            returns as many of the output. Its delay is removed once, and its phase each time.
        signal: An array, a `Recording` or a file, at the drive of use and with its highest peaks.
        sample_rate: In hertz, unless the signal or the amplifier has one. A table needs none.
        model: `"generalized"` or `"memory_polynomial"`, whose terms are chosen among several
            hundred; or `"table"`, without memory.
        num_coefficients: Complex ones.
        gain: That of predistorter and amplifier together. By default it is the amplifier's mean
            gain, or less if the signal's peak would not fit.
        max_output: The highest amplitude to drive the amplifier with. By default it is a model's
            `max_input` or twice its saturating input, and on a bench the signal's peak.
        bits: Round each coefficient's I and Q to so many, before the layer is judged.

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
    peak = float(abs(x).max())
    limit = checks.optional_positive("max_output", max_output) or _highest_drive(amplifier, peak)
    is_model = isinstance(amplifier, keras.Layer)
    amplify = functools.partial(run_periodic, amplifier) if is_model else steadied(amplifier, x)

    def with_layer(layer: FeedForwardPredistorter) -> _Outcome:
        layer = layer if bits is None else layer.quantized(bits)
        output = amplify(run_periodic(layer, x))
        return _Outcome(layer, output, *_gain_and_nmse_db(x, output))

    plain = amplify(x)
    own_gain, plain_db = _gain_and_nmse_db(x, plain)
    if plain_db > to_db(1 / MIN_CORRELATION**2 - 1):
        raise ValueError("Expected `amplifier` to return a distorted copy of its input.")
    if gain is None:
        reachable = HEADROOM * abs(amplify(x * (limit / peak))).max() / peak
        target = own_gain * min(1, reachable / abs(own_gain))
        constant, ceiling = 1 + 0j, None
    else:
        checks.positive("gain", abs(gain))
        target = gain if is_model else abs(gain)
        constant, ceiling = target / own_gain, limit
    ideal = _learned_input(amplify, x, target, own_gain, limit)

    layers: list[FeedForwardPredistorter]
    if model == "table":
        layers = [
            TablePredistorter([constant] * 2, peak, ceiling),
            TablePredistorter(_table(x / peak, ideal / peak, count), peak, limit),
        ]
    else:
        chosen = least_squares.select(x / peak, ideal / peak, CANDIDATES[model], count)
        layers = [
            PolynomialPredistorter([(0, 0, 0)], [constant], rate, peak, ceiling),
            PolynomialPredistorter(*chosen, rate, peak, limit),
        ]
    best = min(map(with_layer, layers), key=lambda outcome: outcome.nmse_db)
    if gain is not None and abs(best.gain) < LEAST_SHARE_OF_GAIN * abs(gain):
        what = f"about {abs(best.gain):.3g} at most for this signal; or raise `max_output`"
        raise ValueError(checks.expected("gain", what, gain))
    change_db = float(to_db(np.sum(abs(best.output) ** 2) / np.sum(abs(plain) ** 2)))
    size = len(best.layer.coefficients)
    report = PredistortionReport(model, size, plain_db, best.nmse_db, change_db)
    return PredistorterFit(best.layer, report)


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


def _highest_drive(amplifier: Any, peak: float) -> float:
    if not isinstance(amplifier, Amplifier):
        return peak
    limit = getattr(amplifier, "max_input", OVERDRIVE * amplifier.input_saturation)
    if not 1 / WRONG_SCALE < peak / limit < WRONG_SCALE:
        what = f"on the scale of the amplifier's input, which reaches {limit:.3g}; scale it"
        raise ValueError(checks.expected("signal", what, f"a peak of {peak:.3g}"))
    return limit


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
