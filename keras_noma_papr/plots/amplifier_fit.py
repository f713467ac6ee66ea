"""A fitted amplifier beside its recording, on the samples that were held out."""

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.captures.report import FitReport
from keras_noma_papr.plots.base import COLOURS, Axes, axes, with_legend

LABELS = ("Recorded", "Model", "Error")


def am_am(report: FitReport, ax: Axes = None) -> Axes:
    """Output amplitude against input amplitude. Memory shows as spread."""
    return _scatter(report, _checked(report).output_amplitude, ax, "Output over saturation")


def am_pm(report: FitReport, ax: Axes = None) -> Axes:
    """Phase shift against input amplitude."""
    degrees = np.degrees(_checked(report).phase_shift)
    ax = _scatter(report, degrees, ax, "Phase shift (degrees)")
    # The phase of the weakest samples is all noise, and must not set the scale.
    ax.set_ylim(np.percentile(degrees, [1, 99]) + np.array([-5, 5]))
    return ax


def fit_spectrum(report: FitReport, ax: Axes = None) -> Axes:
    """The spectra of the recorded output, the model's, and their difference."""
    spectra = zip(_checked(report).psd_db, LABELS, COLOURS, ("-", "--", ":"), strict=False)
    ax = axes(ax, "Frequency (MHz)", "Power spectral density (dB)")
    for psd_db, label, colour, line in spectra:
        ax.plot(report.frequency / 1e6, psd_db, line, color=colour, label=label, lw=1.4)
    return with_legend(ax, loc="upper right")


def amplifier_fit(report: FitReport) -> Axes:
    """All three side by side in a new figure. It returns the last axes."""
    from matplotlib import pyplot

    title = f"Held-out NMSE {_checked(report).nmse_db:.1f} dB"
    figure, (left, middle, right) = pyplot.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
    figure.suptitle(title)
    am_am(report, left)
    am_pm(report, middle)
    return fit_spectrum(report, right)


def _scatter(report: FitReport, rows: np.ndarray, ax: Axes, ylabel: str) -> Axes:
    ax = axes(ax, "Input over the largest fitted", ylabel)
    for values, label, colour, size in zip(rows, LABELS, COLOURS, (4, 1.5), strict=False):
        ax.plot(report.input_amplitude, values, ".", color=colour, label=label, ms=size)
    return with_legend(ax, markerscale=3)


def _checked(report: FitReport) -> FitReport:
    return checks.instance("report", report, FitReport, "the `.report` of `fit_amplifier`")
