"""Recorded signals: files, crest factor reduction, and fitted amplifiers and predistorters."""

from keras_noma_papr.captures.crest_factor import cancel_peaks, clip_and_filter
from keras_noma_papr.captures.files import read, write
from keras_noma_papr.captures.fitting import AmplifierFit, fit_amplifier, load_fit, nmse_db
from keras_noma_papr.captures.predistortion import (
    Coefficients,
    PredistorterFit,
    PredistortionReport,
    apply,
    fit_predistorter,
)
from keras_noma_papr.captures.report import FitReport
from keras_noma_papr.evaluation.recording import Recording

__all__ = [
    "AmplifierFit",
    "Coefficients",
    "FitReport",
    "PredistorterFit",
    "PredistortionReport",
    "Recording",
    "apply",
    "cancel_peaks",
    "clip_and_filter",
    "fit_amplifier",
    "fit_predistorter",
    "load_fit",
    "nmse_db",
    "read",
    "write",
]
