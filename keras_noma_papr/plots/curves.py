"""Each function takes one result, a list of them, or a dict from labels to them."""

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.error_rate import ErrorRates
from keras_noma_papr.evaluation.operating_points import OperatingPoints
from keras_noma_papr.evaluation.signal_quality import PAPRDistribution, Spectrum
from keras_noma_papr.plots.base import Axes, Results, axes, curves, user_style, with_legend

SWEEP_LABELS = {
    "input_backoff_db": "Input back-off (dB)",
    "output_backoff_db": "Output back-off (dB)",
    "acpr_db": "ACPR (dB)",
    "peak_snr_db": "Peak SNR (dB)",
    "total_degradation_db": "Total degradation (dB)",
}


def error_rates(results: Results[ErrorRates], ax: Axes = None, rate: str = "ber") -> Axes:
    """Each user's `"ber"`, `"ser"` or `"bler"` against the first user's SNR, with its interval.

    The axis shows the peak SNR if all results are of links with an amplifier, and else `snr_db`.
    """
    units = {"ber": "Bit", "ser": "Symbol", "bler": "Block"}
    ax = axes(
        ax, ax.get_xlabel() if ax else "", f"{units[checks.one_of('rate', rate, units)]} error rate"
    )
    drawn = list(curves(results, ErrorRates, ax))
    is_peak = all(result.peak_snr_db is not None for result, _, _ in drawn)
    is_peak = is_peak and not ax.get_xlabel().startswith("SNR")  # as for the curves already there
    for result, label, style in drawn:
        snr_db = result.peak_snr_db if is_peak else result.snr_db
        snr_db = snr_db.reshape(len(snr_db), -1)[:, 0]
        rates, intervals = (getattr(result, f"user_{rate}{end}") for end in ("", "_interval"))
        for user in range(rates.shape[1]):
            seen = rates[:, user] > 0
            line = user_style(label, user, rates.shape[1])
            ax.semilogy(snr_db[seen], rates[seen, user], **line, **style)
            band = intervals[seen, user].T
            ax.fill_between(snr_db[seen], *band, color=style["color"], alpha=0.15, linewidth=0)
        ax.set_xlabel(
            f"{'Peak SNR' if is_peak else 'SNR'}{' of user 0' * (rates.shape[1] > 1)} (dB)"
        )
    return with_legend(ax, loc="lower left")


def papr_ccdf(results: Results[PAPRDistribution], ax: Axes = None) -> Axes:
    """The share of symbols or samples above each PAPR, down to the last ten."""
    ax = axes(ax, "PAPR (dB)", "")
    for result, label, style in curves(results, PAPRDistribution, ax):
        ax.set_ylabel(f"CCDF: share of {result.unit} above")
        shown = (result.ccdf * result.num_examples >= 10) & (result.ccdf < 0.999)
        ax.semilogy(result.papr_db[shown], result.ccdf[shown], label=label, markevery=0.15, **style)
    return with_legend(ax)


def spectrum(results: Results[Spectrum], ax: Axes = None) -> Axes:
    """Power spectral density across the band and its two neighbours, or across a recording."""
    ax = axes(ax, "Frequency (occupied bandwidths)", "Power spectral density (dB)")
    drawn = list(curves(results, Spectrum, ax))
    if in_hertz := all(result.bandwidth for result, _, _ in drawn):
        ax.set_xlabel("Frequency (MHz)")
    for result, label, style in drawn:
        shown = np.abs(result.frequency) <= (np.inf if in_hertz else 1.5)
        frequency = result.frequency * ((result.bandwidth or 0) / 1e6 if in_hertz else 1)
        psd_db = np.maximum(result.psd_db, result.psd_db.max() - 100)
        ax.plot(frequency[shown], psd_db[shown], label=label, markevery=0.2, **style)
    return with_legend(ax, loc="lower center")


def backoff_sweep(
    results: Results[OperatingPoints],
    ax: Axes = None,
    x: str = "output_backoff_db",
    y: str = "total_degradation_db",
) -> Axes:
    """Any column of a back-off sweep against another, such as `x="acpr_db"`."""
    checks.one_of("x", x, SWEEP_LABELS)
    ax = axes(ax, SWEEP_LABELS[x], SWEEP_LABELS[checks.one_of("y", y, SWEEP_LABELS)])
    for result, label, style in curves(results, OperatingPoints, ax):
        ax.plot(getattr(result, x), getattr(result, y), label=label, **style)
    return with_legend(ax)
