"""One training step of the CAE through `fit`, beside stock Keras layers and Sionna blocks.

The stock model groups its steps, and has the filter folded into its dense layer, as ours does.
"""

from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf
from sionna.phy import channel, mapping

from benchmarks.speed import stock
from benchmarks.speed.timing import Race, Work, check_agreement
from keras_noma_papr import (
    ACPRLoss,
    ConvolutionalAutoencoder,
    OFDMLink,
    PAPRLoss,
    SymbolMSELoss,
)
from keras_noma_papr.backend.step_grouping import GROUP_SIZE
from keras_noma_papr.waveforms.autoencoders import DENSE_PACE

BATCH, STEPS, BACKOFF_DB = 32, 500, 2.5


class StockCoder(keras.Layer):
    """Holds the weights of our network."""

    def __init__(self, ours: keras.Layer, length: int) -> None:
        super().__init__()
        self.body = keras.Sequential([keras.Input((length, 2))])
        for kernel, bias in zip(ours.kernels, ours.biases, strict=True):
            self.body.add(keras.layers.Conv1D(kernel.shape[-1], 3, 1, "same", activation="selu"))
            self.body.layers[-1].set_weights([kernel.numpy(), bias.numpy()[:, 0]])
            self.body.add(keras.layers.BatchNormalization())
        kernel = ours.last.kernel.numpy().reshape(-1, length, 72, 2).swapaxes(0, 1)
        kernel = DENSE_PACE * kernel.reshape(length * kernel.shape[1], -1)
        self.dense = keras.layers.Dense(kernel.shape[1], kernel_initializer=lambda *_, **__: kernel)
        mixes = ours.mixes.numpy().T
        self.shared = keras.layers.Dense(
            2, use_bias=False, kernel_initializer=lambda *_, **__: mixes
        )

    def call(self, x: tf.Tensor) -> list[tf.Tensor]:
        features = self.body(tf.stack([tf.math.real(x), tf.math.imag(x)], -1))
        dense = tf.reshape(self.dense(tf.reshape(features, (BATCH, -1))), (BATCH, -1, 2))
        return [tf.complex(y[..., 0], y[..., 1]) for y in (dense, self.shared(features))]


class StockCAE(keras.Model):
    def __init__(self, link: OFDMLink) -> None:
        super().__init__()
        self.noise_power = 10 ** (-link.snr_db / 10)
        self.encoder = StockCoder(link.transmitter.encoder.network, stock.SAMPLES)
        self.decoder = StockCoder(link.receiver.decoder.network, stock.SUBCARRIERS)
        self.mapper, self.awgn = mapping.Mapper("qam", 2), channel.AWGN()
        self(link.random_bits(BATCH))

    def call(self, bits: tf.Tensor) -> tf.Tensor:
        symbols = self.mapper(tf.cast(tf.ensure_shape(bits, (BATCH, 144)), tf.float32))
        dense, shared = self.encoder(stock.to_samples(symbols))
        x = stock.to_samples(symbols + dense + stock.to_subcarriers(shared))
        x = stock.scale(x, tf.math.rsqrt(tf.reduce_mean(stock.power(x))))
        y = stock.amplify(x, BACKOFF_DB)
        gain = tf.reduce_mean(y * tf.math.conj(x))
        bins = stock.to_bins(y)
        received = self.awgn(bins[:, stock.GUARD : -stock.GUARD], self.noise_power) / gain
        estimates = received + sum(self.decoder(received))

        bands = tf.reduce_sum(tf.reshape(stock.power(bins[:, 36:-36]), (-1, 3, 72)), (0, 2))
        acpr_db = 10 / np.log(10) * tf.math.log(tf.maximum(bands[0], bands[2]) / bands[1])
        papr = tf.reduce_max(stock.power(x), -1) / tf.reduce_mean(stock.power(x), -1)
        error = tf.reduce_mean(stock.power(estimates - symbols)) / 2
        self.add_loss(error + 0.004 * tf.reduce_mean(papr) + 0.001 * tf.nn.relu(acpr_db + 45))
        return tf.math.real(estimates)


def races() -> Iterator[Race]:
    penalties = [SymbolMSELoss(), PAPRLoss(0.004), ACPRLoss(weight=0.001)]
    waveform = ConvolutionalAutoencoder()
    link = OFDMLink(waveform, input_backoff_db=BACKOFF_DB, snr_db=80, penalties=penalties)
    for network in (link.transmitter.encoder.network, link.receiver.decoder.network):
        for weight in (network.mixes, network.last.kernel):  # they start at zero
            weight.assign(keras.random.normal(weight.shape, stddev=0.05))
    bits = link.random_bits(BATCH * STEPS, seed=0)

    def loss(model: keras.Model) -> tf.Tensor:
        few = bits[:BATCH]
        return model.compute_loss(few, few, model(few, training=True))

    def fit(model: keras.Model, **options: int) -> Work:
        model.compile(keras.optimizers.AdamW(), None, **options)
        check_agreement(loss(link), loss(model))
        return lambda: model.fit(bits, bits, BATCH, verbose=0)

    ours = fit(link)
    tuned = {
        mode: fit(StockCAE(link), jit_compile=xla, steps_per_execution=GROUP_SIZE)
        for mode, xla in stock.MODES.items()
    }
    yield Race("CAE step", ours, tuned, 3, STEPS)
