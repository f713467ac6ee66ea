"""Pure functions on I/Q tensors: each equation once."""

from keras_noma_papr.ops.envelope import clip, rapp
from keras_noma_papr.ops.fourier import dft, inverse_dft
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import conjugate, divide, in_form_of, multiply, squared_magnitude, to_iq
from keras_noma_papr.ops.matrix_fft import without_fft
from keras_noma_papr.ops.memory import memory_polynomial
from keras_noma_papr.ops.messages import bits_to_messages, messages_to_bits
from keras_noma_papr.ops.multipath import convolve, frequency_response
from keras_noma_papr.ops.noise import complex_normal
from keras_noma_papr.ops.ofdm import demodulate, modulate, remove_prefix
from keras_noma_papr.ops.power import acpr_db, band_powers, bussgang_gain, mean_power, papr
from keras_noma_papr.ops.qam import qam_demap, qam_map
from keras_noma_papr.ops.units import ebno_to_snr_db, from_db, to_db

__all__ = [
    "Framing",
    "acpr_db",
    "band_powers",
    "bits_to_messages",
    "bussgang_gain",
    "clip",
    "complex_normal",
    "conjugate",
    "convolve",
    "demodulate",
    "dft",
    "divide",
    "ebno_to_snr_db",
    "frequency_response",
    "from_db",
    "in_form_of",
    "inverse_dft",
    "mean_power",
    "memory_polynomial",
    "messages_to_bits",
    "modulate",
    "multiply",
    "papr",
    "qam_demap",
    "qam_map",
    "rapp",
    "remove_prefix",
    "squared_magnitude",
    "to_db",
    "to_iq",
    "without_fft",
]
