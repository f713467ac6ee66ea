"""Keras layers. Each takes complex or I/Q signals, and answers in the form it was given."""

from keras_noma_papr.layers.amplifiers.array import AmplifierArray
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.linear import LinearAmplifier
from keras_noma_papr.layers.amplifiers.look_up_table import LookUpTableAmplifier
from keras_noma_papr.layers.amplifiers.memory_polynomial import (
    GeneralizedMemoryPolynomialAmplifier,
    MemoryPolynomialAmplifier,
)
from keras_noma_papr.layers.amplifiers.modified_rapp import ModifiedRAPPAmplifier
from keras_noma_papr.layers.amplifiers.random_choice import RandomAmplifier
from keras_noma_papr.layers.amplifiers.rapp import RAPPAmplifier
from keras_noma_papr.layers.amplifiers.reference import reference_amplifier
from keras_noma_papr.layers.amplifiers.saleh import SalehAmplifier
from keras_noma_papr.layers.back_off import BackOff
from keras_noma_papr.layers.bussgang_compensator import BussgangCompensator
from keras_noma_papr.layers.calibration import calibrate
from keras_noma_papr.layers.channels.array import ArrayChannel, ArrayResponse
from keras_noma_papr.layers.channels.block_fading import BlockFading
from keras_noma_papr.layers.channels.csi import NoisyCSI, OutdatedCSI
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.channels.rayleigh_taps import RayleighTaps
from keras_noma_papr.layers.channels.sionna_channel import SionnaChannel
from keras_noma_papr.layers.channels.white_noise import AWGNChannel, BroadcastChannel
from keras_noma_papr.layers.demapper import QAMDemapper
from keras_noma_papr.layers.impairments.base import Impairment
from keras_noma_papr.layers.impairments.converters import DACQuantizer, IQImbalance
from keras_noma_papr.layers.impairments.phase_noise import PhaseNoise
from keras_noma_papr.layers.impairments.synchronisation import CarrierOffset, TimingOffset
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.layers.noma.decoder import SICNetDecoder
from keras_noma_papr.layers.noma.encoder import SuperpositionEncoder
from keras_noma_papr.layers.noma.subcarriers import SubcarrierDemapper, SubcarrierMapper
from keras_noma_papr.layers.ofdm import BandPassFilter, OFDMDemodulator, OFDMModulator
from keras_noma_papr.layers.power_normalization import PowerNormalization
from keras_noma_papr.layers.precoders.base import Precoder
from keras_noma_papr.layers.precoders.learned import LearnedPrecoder
from keras_noma_papr.layers.precoders.linear import (
    MaximumRatio,
    RegularizedZeroForcing,
    ZeroForcing,
)
from keras_noma_papr.layers.precoders.optimized import OptimizedPrecoder
from keras_noma_papr.layers.precoders.peak_reduction import FITRA, NullSpaceClipping
from keras_noma_papr.layers.predistorters.feed_forward import (
    PolynomialPredistorter,
    TablePredistorter,
)
from keras_noma_papr.layers.predistorters.inverse import Predistorter
from keras_noma_papr.layers.predistorters.predistorted import PredistortedAmplifier
from keras_noma_papr.layers.signal_penalty import SignalPenalty

__all__ = [
    "FITRA",
    "AWGNChannel",
    "Amplifier",
    "AmplifierArray",
    "ArrayChannel",
    "ArrayResponse",
    "BackOff",
    "BandPassFilter",
    "BlockFading",
    "BroadcastChannel",
    "BussgangCompensator",
    "CarrierOffset",
    "DACQuantizer",
    "FadingChannel",
    "GeneralizedMemoryPolynomialAmplifier",
    "IQImbalance",
    "Impairment",
    "LearnedPrecoder",
    "LinearAmplifier",
    "LookUpTableAmplifier",
    "MaximumRatio",
    "MemoryPolynomialAmplifier",
    "ModifiedRAPPAmplifier",
    "NoisyCSI",
    "NullSpaceClipping",
    "OFDMDemodulator",
    "OFDMModulator",
    "OptimizedPrecoder",
    "OutdatedCSI",
    "PhaseNoise",
    "PolynomialPredistorter",
    "PowerNormalization",
    "Precoder",
    "PredistortedAmplifier",
    "Predistorter",
    "QAMDemapper",
    "QAMMapper",
    "RAPPAmplifier",
    "RandomAmplifier",
    "RayleighTaps",
    "RegularizedZeroForcing",
    "SICNetDecoder",
    "SalehAmplifier",
    "SignalPenalty",
    "SionnaChannel",
    "SubcarrierDemapper",
    "SubcarrierMapper",
    "SuperpositionEncoder",
    "TablePredistorter",
    "TimingOffset",
    "ZeroForcing",
    "calibrate",
    "reference_amplifier",
]
