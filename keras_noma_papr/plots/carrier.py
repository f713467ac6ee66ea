from keras_noma_papr.evaluation.carrier_limits import Conformance
from keras_noma_papr.plots.base import Axes, Results, axes, curves, with_legend


def stream_spectrum(results: Results[Conformance], ax: Axes = None) -> Axes:
    """Power spectral density across a carrier and its adjacent channels."""
    ax = axes(ax, "Frequency (MHz)", "Power spectral density (dB)")
    for result, label, style in curves(results, Conformance, ax):
        shown = abs(result.frequency) <= max(result.offset) + min(abs(result.offset)) / 2
        psd_db = result.psd_db[shown].clip(min=-100)
        ax.plot(result.frequency[shown] / 1e6, psd_db, label=label, markevery=0.2, **style)
    return with_legend(ax, loc="lower center")
