"""Plots of results. Each takes an optional `ax` and returns it; none computes anything."""

from keras_noma_papr.plots.amplifier_fit import am_am, am_pm, amplifier_fit, fit_spectrum
from keras_noma_papr.plots.carrier import stream_spectrum
from keras_noma_papr.plots.constellation import constellation
from keras_noma_papr.plots.curves import backoff_sweep, error_rates, papr_ccdf, spectrum
from keras_noma_papr.plots.multiple_access import fading_rates, rate_region
from keras_noma_papr.plots.net_gain import net_gain
from keras_noma_papr.plots.pattern import radiation_pattern
from keras_noma_papr.plots.trade_off import trade_off

__all__ = [
    "am_am",
    "am_pm",
    "amplifier_fit",
    "backoff_sweep",
    "constellation",
    "error_rates",
    "fading_rates",
    "fit_spectrum",
    "net_gain",
    "papr_ccdf",
    "radiation_pattern",
    "rate_region",
    "spectrum",
    "stream_spectrum",
    "trade_off",
]
