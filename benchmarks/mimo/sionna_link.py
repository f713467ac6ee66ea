"""Our transmitter and amplifiers, between Sionna's LDPC code, CDL channel and receiver."""

import numpy as np
import tensorflow as tf
from sionna import phy

import keras_noma_papr as knp
from benchmarks.mimo.precoders import tuned

USERS, ANTENNAS, SUBCARRIERS, BITS, SPACING = 4, 16, 72, 4, 30e3
CODE_RATE, NUM_SYMBOLS, BATCH_SIZE = 3 / 4, 336, 56
SNRS_DB = np.arange(-4.0, 30.0, 1.0)
FADING = {"model": "CDL-C", "delay_spread": 300e-9}


def snr_for_bler(precoder: str) -> dict[str, float]:
    """The peak SNR for 10% of blocks in error. Each user is given its one gain for each draw."""
    fading = knp.SionnaChannel(**FADING)
    link = tuned(precoder, fading=fading, subcarrier_spacing=SPACING)
    stored_gain = link.receivers[0].compensator.current_gain()
    phy.config.seed = 0
    length = SUBCARRIERS * BITS
    encoder = phy.fec.ldpc.LDPC5GEncoder(round(CODE_RATE * length), length, BITS)
    decoder, demapper = (
        phy.fec.ldpc.LDPC5GDecoder(encoder),
        phy.mapping.Demapper("app", "qam", BITS),
    )

    @tf.function(autograph=False)
    def send():
        bits = phy.mapping.BinarySource()([BATCH_SIZE, USERS, encoder.k])
        coded = tf.reshape(encoder(bits), (BATCH_SIZE, -1))
        response = link.channel.draw(coded)[0]
        sent = link.uncoded.send(coded, response)
        heard = knp.ArrayChannel()(link.front_end.subcarriers(sent.subcarriers), response)
        gain = knp.ops.multiply(link.channel.gains(sent, response, 0), stored_gain)
        return bits, heard, gain

    @tf.function(autograph=False)
    def failures(bits, heard, gain, no):
        heard, gain = (tf.complex(x[..., 0], x[..., 1]) for x in (heard, gain))
        received = phy.channel.AWGN()(heard, no)
        gain = tf.broadcast_to(gain, tf.shape(heard))[..., None, None]
        covariance = tf.cast(no, tf.complex64) * tf.ones_like(gain)
        symbols, error_power = phy.mimo.lmmse_equalizer(received[..., None], gain, covariance)
        logits = demapper(symbols[..., 0], error_power[..., 0] + 0.08**2)
        return tf.reduce_mean(tf.cast(tf.reduce_any(decoder(logits) != bits, -1), tf.float32))

    batches, previous = [send() for _ in range(NUM_SYMBOLS // BATCH_SIZE)], 1.0
    for snr_db in SNRS_DB:
        no = tf.constant(10 ** (-snr_db / 10), tf.float32)
        bler = np.mean([failures(*batch, no) for batch in batches])
        assert snr_db > SNRS_DB[0] or bler > 0.1, "Start the search lower."
        if bler < 0.1:
            return {
                "snr_db": np.interp(np.log(0.1), np.log([bler, previous]), [snr_db, snr_db - 1])
            }
        previous = bler
    return {"snr_db": np.inf}
