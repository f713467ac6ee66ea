"""3GPP numerology, limits and reference models."""

from keras_noma_papr.standards.dmrs import DMRS
from keras_noma_papr.standards.emissions import emission_mask
from keras_noma_papr.standards.nr import NRCarrier
from keras_noma_papr.standards.slot import Slot

__all__ = ["DMRS", "NRCarrier", "Slot", "emission_mask"]
