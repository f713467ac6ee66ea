"""From a recording of an amplifier to a layer."""

import dataclasses
import os
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.captures import least_squares
from keras_noma_papr.captures.alignment import aligned, delayed, find_delay
from keras_noma_papr.captures.files import Recording, as_samples, read
from keras_noma_papr.captures.least_squares import EDGE, TERMS
from keras_noma_papr.captures.report import FitReport, curves
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.look_up_table import LookUpTableAmplifier
from keras_noma_papr.layers.amplifiers.memory_polynomial import GeneralizedMemoryPolynomialAmplifier
from keras_noma_papr.ops.iq import pairs
from keras_noma_papr.ops.units import from_db, to_db

MIN_SAMPLES, MAX_SAMPLES = 4096, 2**24
SAMPLES_PER_CALL = 2**16 - 2 * EDGE
# A drive is like the recording's within this mean power, and this share of higher peaks.
NEAR_DB, NEAR_SHARE = 2.0, 1e-3


@dataclasses.dataclass(frozen=True, eq=False)
class AmplifierFit:
    """A fitted `amplifier`, and the `report` on it.

    The amplifier takes the recording's input units and saturates at 1, so that a link's `snr_db`
    stays the peak SNR. The recording's delay, output scale and mean phase are in the report.
    """

    amplifier: Amplifier
    report: FitReport

    def predict(self, inputs: Any) -> np.ndarray:
        """The output as it would be recorded: with the recording's delay, scale and phase."""
        outputs = _run(self.amplifier, _recording("inputs", inputs).samples)
        gain = self.report.output_scale * np.exp(1j * self.report.phase)
        return gain * delayed(outputs, self.report.delay)

    def outside_recording(self, samples: Any, input_backoff_db: float) -> str:
        """How a signal of power 1 at this back-off leaves the recorded drive; empty if not."""
        drive_db = self.report.input_backoff_db - input_backoff_db
        scale = self.amplifier.input_saturation * from_db(-input_backoff_db / 2)
        share = np.mean(scale * abs(as_samples("samples", samples)) > self.amplifier.max_input)
        mean = [f"mean {drive_db:+.1f} dB"] if abs(drive_db) > NEAR_DB else []
        return ", ".join(mean + [f"{share:.1%} above the peak"] * bool(share > NEAR_SHARE))


def fit_amplifier(
    inputs: Any,
    outputs: Any,
    sample_rate: float | None = None,
    model: str = "generalized",
    held_out: float = 0.2,
) -> AmplifierFit:
    """Aligns a recorded input and output, fits a model, and tests it on the samples held out.

    Args:
        inputs, outputs: Arrays, `Recording`s or files, of one length: 4,096 to 2**24 samples.
        sample_rate: In hertz, unless a file gives it.
        model: `"generalized"` or `"memory_polynomial"`, or `"table"` for no memory.
        held_out: The share of the samples, at the end, that only tests the fit.

    >>> x = np.random.default_rng(0).normal(0, 0.3, (8192, 2))
    >>> fit = captures.fit_amplifier(x, np.roll(SalehAmplifier()(x), 7, axis=0), sample_rate=1e8)
    >>> round(fit.report.delay), fit.report.nmse_db < -40
    (7, True)
    """
    terms = TERMS[checks.one_of("model", model, TERMS)]
    checks.number("held_out", held_out, 0.01, 0.5)
    x, y, rate = _pair(_recording("inputs", inputs), _recording("outputs", outputs), sample_rate)
    delay = find_delay(x, y)
    x, y = aligned(x, y, delay)
    split = len(x) - max(round(held_out * len(x)), 8 * EDGE)
    largest, phase = float(abs(x[:split]).max()), float(np.angle(np.vdot(x[:split], y[:split])))
    y = y * np.exp(-1j * phase)
    scaled = least_squares.solve(x[:split] / largest, y[:split], terms)

    def build(scale: float, max_output: float | None) -> Amplifier:
        if model == "table":
            amplitudes = np.linspace(0, 1, 257)
            curve = amplitudes[:, None] ** (terms[:, 2] + 1) @ scaled
            return LookUpTableAmplifier(amplitudes * largest, curve / scale)
        coefficients = scaled / largest ** (terms[:, 2] + 1) / scale
        return GeneralizedMemoryPolynomialAmplifier(terms, coefficients, rate, largest, max_output)

    # No signal may get more out of the model than the recording did.
    free = build(1.0, None)
    peak = abs(_run(free, x[:split])[EDGE:-EDGE]).max() if free.has_memory else free.saturation
    amplifier, scale = build(peak, 1.0), float(peak)
    x_held, y_held = x[split:], y[split:] / scale
    modelled = _run(amplifier, x_held)
    backoff = float(to_db(amplifier.input_saturation**2 / np.mean(abs(x) ** 2)))
    arrays = curves(rate, *(v[EDGE:-EDGE] for v in (x_held / largest, y_held, modelled)))
    report = FitReport(model, nmse_db(y_held, modelled), delay, scale, phase, backoff, *arrays)
    return AmplifierFit(amplifier, report)


def nmse_db(recorded: Any, predicted: Any) -> float:
    """The error's power over the recording's, leaving out 64 samples at each end."""
    y, modelled = _recording("recorded", recorded).samples, as_samples("predicted", predicted)
    if not 2 * EDGE < len(y) == len(modelled):
        raise ValueError(
            f"Expected `recorded` and `predicted` to be of one length, above {2 * EDGE}. "
            f"Received: {len(y)} and {len(modelled)} samples"
        )
    error, power = (np.mean(abs(v[EDGE:-EDGE]) ** 2) for v in (y - modelled, y))
    return float(to_db(error / power))


def _recording(name: str, value: Any) -> Recording:
    if isinstance(value, str | os.PathLike):
        return read(value)
    if isinstance(value, Recording):
        return Recording(as_samples(name, value.samples), value.sample_rate)
    return Recording(as_samples(name, value))


def _pair(x: Recording, y: Recording, rate: float | None) -> tuple[np.ndarray, np.ndarray, float]:
    if not MIN_SAMPLES <= len(x.samples) == len(y.samples) <= MAX_SAMPLES:
        raise ValueError(
            f"Expected `inputs` and `outputs` to be of one length, from {MIN_SAMPLES} to "
            f"{MAX_SAMPLES} samples. If they have one sample rate, cut both to the same length; "
            f"the delay is found for you. Received: {len(x.samples)} and {len(y.samples)} samples"
        )
    given = [r for r in (rate, x.sample_rate, y.sample_rate) if r is not None]
    rates = [checks.positive("sample_rate", r) for r in given]
    if not rates or not np.allclose(rates, rates[0], rtol=1e-6):
        what = "one rate in hertz, from the argument or from the files"
        raise ValueError(checks.expected("sample_rate", what, rates or None))
    return x.samples, y.samples, rates[0]


def _run(amplifier: Amplifier, x: np.ndarray) -> np.ndarray:
    """The amplifier's output for a long record, from overlapping pieces."""
    pieces = []
    for start in range(0, len(x), SAMPLES_PER_CALL):
        piece = x.take(np.arange(start - EDGE, start + SAMPLES_PER_CALL + EDGE), mode="wrap")
        pieces.append(ops.convert_to_numpy(amplifier(pairs(piece)))[EDGE:-EDGE] @ [1, 1j])
    return np.concatenate(pieces)[: len(x)]
