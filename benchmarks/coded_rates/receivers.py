"""How much of the gap a better receiver closes for the classical transmitter."""

import math

import keras
from keras import layers, ops

import keras_noma_papr as knp
from benchmarks.coded_rates.studies import GOALS, NUM_SYMBOLS, link_of
from keras_noma_papr import evaluation

WIDTH, REACH, STEPS = 48, 4, 2500


class Demapper(keras.Layer):
    """Corrects the linear receiver's logits from its neighbouring estimates and logits."""

    def __init__(self, bits_per_symbol):
        super().__init__()
        hidden = [layers.Dense(WIDTH, "silu") for _ in range(3)]
        last = layers.Dense(bits_per_symbol, kernel_initializer="zeros")
        self.network, self.bits_per_symbol = keras.Sequential([*hidden, last]), bits_per_symbol

    def call(self, logits):
        rows = ops.reshape(
            logits, (-1, logits.shape[-1] // self.bits_per_symbol, self.bits_per_symbol)
        )
        features = ops.concatenate([rows / 4, ops.tanh(rows / 2)], axis=-1)
        near = [ops.roll(features, shift, axis=1) for shift in range(-REACH, REACH + 1)]
        change = self.network(ops.concatenate(near, axis=-1))
        return ops.reshape(rows + change, (-1, logits.shape[-1]))


def receivers(preset: str) -> dict[str, float]:
    link, rate = link_of(preset, "classical"), GOALS[preset].rate
    link.snr_db = linear_db = evaluation.snr_for_rate(link, rate, NUM_SYMBOLS // 2)
    aided = link.replace(canceller=knp.DecisionAided())

    # The network trains at the linear receiver's SNR. Its gain in rate there is turned into dB.
    bits = link.random_bits(5 * NUM_SYMBOLS, seed=1).astype("float32")
    logits = link.predict(bits, batch_size=1000, verbose=0)
    model = keras.Sequential([keras.Input((link.num_bits,)), Demapper(link.bits_per_symbol)])
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    rates = keras.optimizers.schedules.CosineDecay(5e-3, STEPS)
    model.compile(keras.optimizers.Adam(rates), loss, steps_per_execution=50)
    test, train = slice(NUM_SYMBOLS), slice(NUM_SYMBOLS, None)
    model.fit(
        logits[train], bits[train], batch_size=64, epochs=STEPS * 64 // (4 * NUM_SYMBOLS), verbose=0
    )
    saved = float(loss(bits[test], logits[test])) - model.evaluate(
        logits[test], bits[test], 1000, 0
    )
    gained = saved / math.log(2) * link.rate
    return {
        "linear_db": linear_db,
        "decision_aided_db": evaluation.snr_for_rate(aided, rate, NUM_SYMBOLS // 2),
        "network_db": evaluation.snr_for_rate(link, rate - gained, NUM_SYMBOLS // 2),
    }
