"""Links, which join a transmitter, a channel and a receiver, and the waveforms they carry."""

from keras_noma_papr.links.base import Link
from keras_noma_papr.links.coded_link import CodedLink
from keras_noma_papr.links.noma.constellations import (
    Constellation,
    LearnedConstellation,
    OrthogonalAccess,
    PowerDomain,
)
from keras_noma_papr.links.noma.detectors import Detector, ExactMAP, HardSIC, SICNet
from keras_noma_papr.links.noma.link import NOMALink
from keras_noma_papr.links.noma.multi_user_link import MultiUserLink
from keras_noma_papr.links.noma.ofdm_link import NOMAOFDMLink
from keras_noma_papr.links.noma.transmitter import NOMATransmitter
from keras_noma_papr.links.ofdm.amplified_link import AmplifiedLink
from keras_noma_papr.links.ofdm.link import OFDMLink
from keras_noma_papr.links.ofdm.receiver import OFDMReceiver
from keras_noma_papr.links.ofdm.transmitter import OFDMTransmitter
from keras_noma_papr.links.random_bits import RandomBits
from keras_noma_papr.links.waveforms.autoencoders import ConvolutionalAutoencoder, DenseAutoencoder
from keras_noma_papr.links.waveforms.base import Grid, PlainOFDM, Waveform
from keras_noma_papr.links.waveforms.clip_and_filter import ClipAndFilter
from keras_noma_papr.links.waveforms.dft_spread import DFTSpread
from keras_noma_papr.links.waveforms.learned.clipping import LearnedClipping
from keras_noma_papr.links.waveforms.learned.waveform import LearnedWaveform
from keras_noma_papr.links.waveforms.phase_selection import (
    PartialTransmitSequences,
    SelectedMapping,
)
from keras_noma_papr.links.waveforms.tone_reservation import ToneReservation

__all__ = [
    "AmplifiedLink",
    "ClipAndFilter",
    "CodedLink",
    "Constellation",
    "ConvolutionalAutoencoder",
    "DFTSpread",
    "DenseAutoencoder",
    "Detector",
    "ExactMAP",
    "Grid",
    "HardSIC",
    "LearnedClipping",
    "LearnedConstellation",
    "LearnedWaveform",
    "Link",
    "MultiUserLink",
    "NOMALink",
    "NOMAOFDMLink",
    "NOMATransmitter",
    "OFDMLink",
    "OFDMReceiver",
    "OFDMTransmitter",
    "OrthogonalAccess",
    "PartialTransmitSequences",
    "PlainOFDM",
    "PowerDomain",
    "RandomBits",
    "SICNet",
    "SelectedMapping",
    "ToneReservation",
    "Waveform",
]
