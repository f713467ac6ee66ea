"""Recorded signals: their files, and amplifier models fitted to them."""

from keras_noma_papr.captures.files import read, write
from keras_noma_papr.captures.fitting import AmplifierFit, fit_amplifier, load_fit, nmse_db
from keras_noma_papr.captures.recording import Recording
from keras_noma_papr.captures.report import FitReport

__all__ = [
    "AmplifierFit",
    "FitReport",
    "Recording",
    "fit_amplifier",
    "load_fit",
    "nmse_db",
    "read",
    "write",
]
