"""Keras layers, losses and callbacks for learned downlink NOMA and low-PAPR OFDM."""

from keras_noma_papr import ops as ops
from keras_noma_papr.callbacks import GradualLossScheduler
from keras_noma_papr.layers import (
    Amplifier,
    AWGNChannel,
    BackOff,
    BandPassFilter,
    BroadcastChannel,
    BussgangCompensator,
    OFDMDemodulator,
    OFDMModulator,
    PowerNormalization,
    QAMDemapper,
    QAMMapper,
    RAPPAmplifier,
    SignalLayer,
    SignalPenalty,
)
from keras_noma_papr.losses import ACPRLoss, PAPRLoss, SignalLoss, SymbolMSELoss
from keras_noma_papr.metrics import ACPR, PAPR, BitErrorRate, OutputBackOff

__all__ = [
    "ACPR",
    "PAPR",
    "ACPRLoss",
    "AWGNChannel",
    "Amplifier",
    "BackOff",
    "BandPassFilter",
    "BitErrorRate",
    "BroadcastChannel",
    "BussgangCompensator",
    "GradualLossScheduler",
    "OFDMDemodulator",
    "OFDMModulator",
    "OutputBackOff",
    "PAPRLoss",
    "PowerNormalization",
    "QAMDemapper",
    "QAMMapper",
    "RAPPAmplifier",
    "SignalLayer",
    "SignalLoss",
    "SignalPenalty",
    "SymbolMSELoss",
]
