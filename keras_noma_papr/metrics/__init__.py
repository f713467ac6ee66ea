"""Keras metrics."""

from keras_noma_papr.metrics.bit_error_rate import BitErrorRate
from keras_noma_papr.metrics.signal import ACPR, PAPR, OutputBackOff

__all__ = ["ACPR", "PAPR", "BitErrorRate", "OutputBackOff"]
