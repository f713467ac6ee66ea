"""Waveforms, classical and learned: interchangeable parts of an OFDM link."""

from keras_noma_papr.waveforms.active_extension import ActiveConstellationExtension
from keras_noma_papr.waveforms.autoencoders import ConvolutionalAutoencoder, DenseAutoencoder
from keras_noma_papr.waveforms.base import PlainOFDM, Waveform
from keras_noma_papr.waveforms.clip_and_filter import ClipAndFilter
from keras_noma_papr.waveforms.companding import MuLawCompanding
from keras_noma_papr.waveforms.dft_spread import DFTSpread
from keras_noma_papr.waveforms.extended import ExtendedSpread, OffsetSpread
from keras_noma_papr.waveforms.learned.clipping import LearnedClipping
from keras_noma_papr.waveforms.learned.waveform import LearnedWaveform
from keras_noma_papr.waveforms.phase_selection import PartialTransmitSequences, SelectedMapping
from keras_noma_papr.waveforms.tone_reservation import ToneReservation

__all__ = [
    "ActiveConstellationExtension",
    "ClipAndFilter",
    "ConvolutionalAutoencoder",
    "DFTSpread",
    "DenseAutoencoder",
    "ExtendedSpread",
    "LearnedClipping",
    "LearnedWaveform",
    "MuLawCompanding",
    "OffsetSpread",
    "PartialTransmitSequences",
    "PlainOFDM",
    "SelectedMapping",
    "ToneReservation",
    "Waveform",
]
