"""Plots of results. Each takes an optional `ax` and returns it; none computes anything."""

from keras_noma_papr.plots.constellation import constellation
from keras_noma_papr.plots.curves import backoff_sweep, error_rates, papr_ccdf, spectrum

__all__ = ["backoff_sweep", "constellation", "error_rates", "papr_ccdf", "spectrum"]
