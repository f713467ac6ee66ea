"""Keras layers. Each takes complex or I/Q signals, and answers in the form it was given."""

from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.rapp import RAPPAmplifier
from keras_noma_papr.layers.back_off import BackOff
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.layers.bussgang_compensator import BussgangCompensator
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.channels.sionna_channel import SionnaChannel
from keras_noma_papr.layers.channels.white_noise import AWGNChannel, BroadcastChannel
from keras_noma_papr.layers.ofdm import BandPassFilter, OFDMDemodulator, OFDMModulator
from keras_noma_papr.layers.power_normalization import PowerNormalization
from keras_noma_papr.layers.qam import QAMDemapper, QAMMapper
from keras_noma_papr.layers.signal_penalty import SignalPenalty

__all__ = [
    "AWGNChannel",
    "Amplifier",
    "BackOff",
    "BandPassFilter",
    "BroadcastChannel",
    "BussgangCompensator",
    "FadingChannel",
    "OFDMDemodulator",
    "OFDMModulator",
    "PowerNormalization",
    "QAMDemapper",
    "QAMMapper",
    "RAPPAmplifier",
    "SignalLayer",
    "SignalPenalty",
    "SionnaChannel",
]
