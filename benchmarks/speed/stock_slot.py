"""A link's slot of plain OFDM, built from Sionna's blocks alone. It has no amplifier."""

import numpy as np
import tensorflow as tf
from scipy.special import j0
from sionna.phy import channel, config, mapping, mimo, ofdm
from sionna.phy.fec import ldpc

import keras_noma_papr as knp
from keras_noma_papr.receivers.estimators import EARLY_SHARE
from keras_noma_papr.standards import NRCarrier, Slot

# TDL-C at 300 ns and 30 km/h, on a carrier at 3.5 GHz.
DELAY_SPREAD, SPEED, CARRIER_FREQUENCY = 300e-9, 30 / 3.6, 3.5e9


def our_link(num_blocks: int, is_fading: bool = True, **options: object) -> knp.OFDMLink:
    """The link that `SionnaSlot` mirrors: white noise on one antenna, or TDL-C on two."""
    return knp.OFDMLink(
        slot=Slot(NRCarrier(20e6, 30e3, "handset"), num_blocks),
        amplifier=knp.LinearAmplifier(),
        input_backoff_db=0,
        fading=knp.SionnaChannel("TDL-C", DELAY_SPREAD, speed=SPEED) if is_fading else None,
        num_receive_antennas=2 if is_fading else 1,
        **options,
    )


class SionnaSlot:
    """`(bits, snr_db)` to logits, with the pilots and estimator of `link`."""

    def __init__(self, link: knp.OFDMLink) -> None:
        config.seed = 0
        grid, m = resource_grid(link.slot), link.bits_per_symbol
        self.encoder = self.decoder = tf.identity
        if link.code:
            self.encoder = ldpc.LDPC5GEncoder(link.num_bits, m * int(grid.num_data_symbols), m)
            self.decoder = ldpc.LDPC5GDecoder(self.encoder, hard_out=False)
        self.mapper, self.to_grid = mapping.Mapper("qam", m), ofdm.ResourceGridMapper(grid)
        self.fade, self.noise = tf.identity, channel.AWGN()
        if link.fading:
            model = channel.tr38901.TDL(
                "C", DELAY_SPREAD, CARRIER_FREQUENCY, min_speed=SPEED, num_rx_ant=2
            )
            self.fade = channel.OFDMChannel(model, grid)
        is_linear = isinstance(link.estimator, knp.LeastSquares)
        interpolator = None if is_linear else wiener_filter(link, grid)
        self.estimator = ofdm.LSChannelEstimator(grid, "lin", interpolator)
        self.equaliser = ofdm.LMMSEEqualizer(grid, mimo.StreamManagement(np.ones((1, 1), int), 1))
        self.demapper = mapping.Demapper("app", "qam", m)
        # XLA cannot compile Sionna's LMMSE interpolator.
        self.compiled = tf.function(self.simulate, jit_compile=is_linear)

    def __call__(self, bits: np.ndarray, snr_db: float) -> tf.Tensor:
        return self.compiled(bits, tf.constant(snr_db, tf.float32))

    def simulate(self, bits: tf.Tensor, snr_db: tf.Tensor) -> tf.Tensor:
        sent, no = (
            self.to_grid(self.mapper(self.encoder(bits[:, None, None]))),
            10 ** (-snr_db / 10),
        )
        received = self.noise(self.fade(sent), no)
        equalised = self.equaliser(received, *self.estimator(received, no), no)
        return self.decoder(self.demapper(*equalised))[:, 0, 0]


def resource_grid(slot: Slot) -> ofdm.ResourceGrid:
    count, symbols = slot.num_subcarriers, slot.dmrs.symbols
    mask, pilots = np.zeros((1, 1, 14, count), bool), np.zeros((len(symbols), count), "complex64")
    mask[..., symbols, :] = True
    pilots[:, slot.dmrs.tones(slot.num_blocks)] = slot.dmrs.values(slot.blocks, is_low_papr=False)
    spacing = slot.carrier.subcarrier_spacing
    return ofdm.ResourceGrid(
        14,
        count,
        spacing,
        cyclic_prefix_length=round(count * (slot.symbol_duration * spacing - 1)),
        pilot_pattern=ofdm.PilotPattern(mask, pilots.reshape(1, 1, -1)),
    )


def wiener_filter(link: knp.OFDMLink, grid: ofdm.ResourceGrid) -> ofdm.LMMSEInterpolator:
    """It assumes what ours does: delays anywhere in the prefix, and the true Doppler spread."""
    slot, doppler = link.slot, link.fading.max_doppler if link.fading else 0
    last = slot.prefixes[-1] / slot.fft_size
    first, count = -EARLY_SHARE * last, max(slot.num_subcarriers, 14)
    lags = np.subtract.outer(np.arange(count), np.arange(count))
    in_frequency = np.exp(-1j * np.pi * lags * (first + last)) * np.sinc(lags * (last - first))
    in_time = j0(2 * np.pi * doppler * slot.symbol_duration * lags[:14, :14])
    covariances = (tf.constant(own, tf.complex64) for own in (in_time, in_frequency))
    return ofdm.LMMSEInterpolator(grid.pilot_pattern, *covariances, order="f-t")
