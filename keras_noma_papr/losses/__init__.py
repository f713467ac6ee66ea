"""Keras losses."""

from keras_noma_papr.losses.aclr import ACLRLoss
from keras_noma_papr.losses.acpr import ACPRLoss
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.losses.emission_mask import EmissionMaskLoss
from keras_noma_papr.losses.evm import EVMLoss
from keras_noma_papr.losses.in_band_emissions import InBandEmissionLoss
from keras_noma_papr.losses.output_backoff import OutputBackOffLoss
from keras_noma_papr.losses.papr import PAPRLoss
from keras_noma_papr.losses.symbol_mse import SymbolMSELoss
from keras_noma_papr.losses.weighted_user import WeightedUserLoss

__all__ = [
    "ACLRLoss",
    "ACPRLoss",
    "EVMLoss",
    "EmissionMaskLoss",
    "InBandEmissionLoss",
    "OutputBackOffLoss",
    "PAPRLoss",
    "SignalLoss",
    "SymbolMSELoss",
    "WeightedUserLoss",
]
