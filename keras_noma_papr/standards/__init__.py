"""3GPP numerology and limits."""

from keras_noma_papr.standards.nr import NRCarrier

__all__ = ["NRCarrier"]
