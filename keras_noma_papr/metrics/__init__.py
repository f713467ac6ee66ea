"""Keras metrics."""

from keras_noma_papr.metrics.bit_error_rate import BitErrorRate
from keras_noma_papr.metrics.signal import ACPR, PAPR, OutputBackOff
from keras_noma_papr.metrics.user_error_rate import UserErrorRate

__all__ = ["ACPR", "PAPR", "BitErrorRate", "OutputBackOff", "UserErrorRate"]
