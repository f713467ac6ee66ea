"""An eight-point BER curve of plain OFDM through Rapp, beside Sionna's `sim_ber`."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from sionna.phy import channel, config, mapping, utils

from benchmarks.speed import stock
from benchmarks.speed.timing import Race, check_agreement
from keras_noma_papr import OFDMLink, evaluation

SNR_DB, BATCH, BATCHES = np.arange(6.0, 14.0), 1000, 20


def races() -> Iterator[Race]:
    link, config.seed = OFDMLink(), 0
    source, awgn = mapping.BinarySource(), channel.AWGN()
    mapper = mapping.Mapper("qam", 2)
    demapper = mapping.Demapper("maxlog", "qam", 2, hard_out=True)

    def sionna_link(batch_size: int, ebno_db: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        bits, noise_power = source([batch_size, 144]), 10 ** (-ebno_db / 10)
        amplified = stock.amplify(stock.to_samples(mapper(bits)), 3.7)
        return bits, demapper(awgn(stock.to_subcarriers(amplified), noise_power), noise_power)

    def ours() -> np.ndarray:
        return evaluation.error_rates(
            link, SNR_DB, BATCH * BATCHES, batch_size=BATCH, progress=False
        ).ber

    def sionna(xla: bool) -> object:
        compiled = tf.function(sionna_link, jit_compile=xla)  # outside, so that it is traced once
        return lambda: utils.sim_ber(compiled, SNR_DB, BATCH, BATCHES, verbose=False)[0]

    alternatives = {mode: sionna(xla) for mode, xla in stock.MODES.items()}
    check_agreement(np.log(ours()), np.log(alternatives["graph"]()), tolerance=0.005)
    yield Race("BER curve, 8 points of 2.9 million bits", ours, alternatives, target=5)
