"""From a recording of an amplifier to a layer."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.captures import least_squares
from keras_noma_papr.captures.files import as_recording
from keras_noma_papr.captures.least_squares import TERMS
from keras_noma_papr.captures.report import FitReport, curves
from keras_noma_papr.evaluation.alignment import (
    EDGE,
    Interpolated,
    delayed,
    find_faults,
    overlaps,
)
from keras_noma_papr.evaluation.recording import as_samples, is_active, one_rate
from keras_noma_papr.evaluation.results import load, write_json
from keras_noma_papr.files import PathLike
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.look_up_table import LookUpTableAmplifier
from keras_noma_papr.layers.amplifiers.memory_polynomial import GeneralizedMemoryPolynomialAmplifier
from keras_noma_papr.ops.blocks import run_periodic
from keras_noma_papr.ops.units import from_db, to_db

MIN_SAMPLES, MAX_SAMPLES = 2000, 2**24
FEWEST_USABLE = 1200

# Even a model without memory explains a working amplifier far better than this.
WORST_NMSE_DB = -12.0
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
        outputs = run_periodic(self.amplifier, as_recording("inputs", inputs).samples)
        gain = self.report.output_scale * np.exp(1j * self.report.phase)
        return gain * delayed(outputs, self.report.delay)

    def save(self, path: PathLike) -> None:
        """Writes a `.json` file, which `captures.load_fit` reads."""
        checks.one_of("path's ending", Path(path).suffix.lower(), [".json"])
        write_json(path, {"amplifier": self.amplifier.arguments(), "report": self.report})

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

    Idle time is left out. A carrier offset, a clock error, DC and an I/Q image in the output are
    estimated, removed and reported.

    Args:
        inputs, outputs: Arrays, `Recording`s or files, of 2,000 to 2**24 samples each. The
            output may be a longer, looped capture, or lie at an intermediate frequency.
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
    pair = as_recording("inputs", inputs), as_recording("outputs", outputs)
    x, y = (own.samples for own in pair)
    _check_lengths(x, y)
    rate = one_rate(sample_rate, *pair)
    active = np.flatnonzero(is_active(x))
    signal = Interpolated(y)
    power = np.mean(abs(x[active]) ** 2)
    faults = find_faults(x, signal, active[: round((1 - held_out) * len(active))])
    idle_share = 1 - len(active) / len(x)
    kept = active[overlaps(active, len(x), len(y), faults)]
    if len(kept) < FEWEST_USABLE:
        raise ValueError(
            f"Expected `inputs` and `outputs` to share at least {FEWEST_USABLE} samples that are "
            f"not idle. Received: {len(kept)}"
        )
    x, y = x[kept], signal.cleaned(kept, faults)
    split = len(x) - max(round(held_out * len(x)), 8 * EDGE)
    largest = float(abs(x[:split]).max())
    phase = float(np.angle(np.vdot(x[:split], y[:split])))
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
    peak = (
        abs(run_periodic(free, x[:split])[EDGE:-EDGE]).max() if free.has_memory else free.saturation
    )
    amplifier = build(peak, 1.0)
    scale = float(peak)
    x_held, y_held = x[split:], y[split:] / scale
    modelled = run_periodic(amplifier, x_held)
    backoff = float(to_db(amplifier.input_saturation**2 / power))
    arrays = curves(rate, *(v[EDGE:-EDGE] for v in (x_held / largest, y_held, modelled)))
    if (error_db := nmse_db(y_held, modelled)) > WORST_NMSE_DB:
        raise ValueError(
            f"Expected a capture that a model explains, but its NMSE is {error_db:.1f} dB. The "
            "likely causes are noise from too weak a feedback, samples lost in the recording, a "
            "gain or phase that changed during it, and sample rates that differ."
        )
    report = dataclasses.replace(
        FitReport(model, error_db, faults.delay, scale, phase, backoff, *arrays),
        carrier_offset=faults.turn * rate / (2 * np.pi),
        clock_error_ppm=1e6 * faults.clock,
        dc_db=_level_db(abs(faults.dc) ** 2 / np.mean(abs(y) ** 2)),
        image_db=_level_db(abs(faults.image) ** 2),
        idle_share=idle_share,
    )
    return AmplifierFit(amplifier, report)


def _level_db(share: float) -> float:
    return float(to_db(share)) if share else -np.inf


def load_fit(path: PathLike) -> AmplifierFit:
    """Reads what `AmplifierFit.save` wrote."""
    saved = load(path)
    kinds = {name: type(part) for name, part in saved.items()} if isinstance(saved, dict) else {}
    if (kinds.get("report"), kinds.get("amplifier")) != (FitReport, dict):
        raise ValueError(checks.expected("path", "a saved fit, such as amplifier.json", path))
    is_table = saved["report"].model == "table"
    kind = LookUpTableAmplifier if is_table else GeneralizedMemoryPolynomialAmplifier
    return AmplifierFit(kind(**saved["amplifier"]), saved["report"])


def nmse_db(recorded: Any, predicted: Any) -> float:
    """The error's power over the recording's, leaving out 64 samples at each end."""
    y = as_recording("recorded", recorded).samples
    modelled = as_samples("predicted", predicted)
    if not 2 * EDGE < len(y) == len(modelled):
        raise ValueError(
            f"Expected `recorded` and `predicted` to be of one length, above {2 * EDGE}. "
            f"Received: {len(y)} and {len(modelled)} samples"
        )
    error, power = (np.mean(abs(v[EDGE:-EDGE]) ** 2) for v in (y - modelled, y))
    return float(to_db(error / power))


def _check_lengths(x: np.ndarray, y: np.ndarray) -> None:
    if not all(MIN_SAMPLES <= len(own) <= MAX_SAMPLES for own in (x, y)):
        raise ValueError(
            f"Expected `inputs` and `outputs` to have from {MIN_SAMPLES} to {MAX_SAMPLES} samples. "
            f"Received: {len(x)} and {len(y)} samples"
        )
