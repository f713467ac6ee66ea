"""A NOMA training step through `fit`: the paper's model, ours beside stock Keras layers."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from benchmarks.speed.timing import Race, Work, check_agreement
from keras_noma_papr import (
    BroadcastChannel,
    LearnedConstellation,
    NOMALink,
    SICNet,
    SICNetDecoder,
    SuperpositionEncoder,
    WeightedUserLoss,
)
from keras_noma_papr.backend.step_grouping import GROUP_SIZE
from keras_noma_papr.ops import messages_to_bits

BATCH_SIZE, STEPS = 3000, {2: 1000, 4: 400}
SNR_DB, NOISELESS, WEIGHTS = (15, 6), (200, 200), (0.6, 0.4)


class Stock(keras.Model):
    """One-hot messages, dense layers, Gaussian noise, and a SICNet chain for each user."""

    def __init__(self, k: int, snr_db: tuple[float, float]) -> None:
        super().__init__()
        self.size, count = 2**k, 4**k

        def network(outputs: int, has_bias: bool = True) -> keras.Sequential:
            hidden = layers.Dense(count, "relu", use_bias=has_bias)
            return keras.Sequential([hidden, layers.Dense(outputs)])

        self.encoder = network(k, has_bias=False)  # on one-hot inputs, a bias adds nothing
        self.noise = [layers.GaussianNoise((10 ** (-snr / 10) / 2) ** 0.5) for snr in snr_db]
        self.stages = [network(self.size) for _ in range(3)]
        self(np.zeros((1, 2), "int32"))

    def call(self, messages: Any) -> Any:
        count = self.size**2
        x = self.encoder(ops.one_hot(messages[:, 0] * self.size + messages[:, 1], count))
        x = x * ops.rsqrt(2 * ops.mean(ops.square(self.encoder(ops.eye(count)))))
        strong, weak = (noise(x, training=True) for noise in self.noise)
        guess = ops.softmax(self.stages[0](strong))
        return self.stages[1](ops.concatenate([strong, guess], -1)), self.stages[2](weak)

    def copy(self, link: NOMALink) -> "Stock":
        self.encoder.set_weights(link.encoder.get_weights())
        kernels = [kernel.numpy() for own in link.receivers for kernel in own.kernels]
        dense = [layer for stage in self.stages for layer in stage.layers]
        for layer, kernel in zip(dense, kernels, strict=True):
            layer.set_weights([kernel[:, :-1].T, kernel[:, -1]])
        return self

    def compiled_for(self, jit_compile: bool, **options: int) -> "Stock":
        losses = [keras.losses.SparseCategoricalCrossentropy(from_logits=True) for _ in WEIGHTS]
        self.compile("adam", losses, loss_weights=list(WEIGHTS), jit_compile=jit_compile, **options)
        return self


def fitting(model: keras.Model, x: Any, y: Any) -> Work:
    return lambda: model.fit(x, y, batch_size=BATCH_SIZE, shuffle=False, verbose=0)


def stock_fits(link: NOMALink, messages: np.ndarray, **options: int) -> dict[str, Work]:
    modes = {"graph": False, "XLA": True}
    if keras.backend.backend() != "tensorflow":
        modes = {"default": keras.backend.backend() == "jax"}
    models = {mode: Stock(link.bits_per_user[0], SNR_DB).copy(link) for mode in modes}
    return {
        mode: fitting(model.compiled_for(modes[mode], **options), messages, tuple(messages.T))
        for mode, model in models.items()
    }


def races() -> Iterator[Race]:
    for k, steps in STEPS.items():
        parts = LearnedConstellation(hidden_units=4**k), SICNet(hidden_units=[4**k])
        link = NOMALink((k, k), k // 2, *parts, NOISELESS, user_weights=WEIGHTS, output="messages")
        messages = np.random.default_rng(0).integers(2**k, size=(steps * BATCH_SIZE, 2), dtype="i4")
        bits = ops.convert_to_numpy(messages_to_bits(messages, (k, k))).astype("uint8")

        few, quiet = messages[:BATCH_SIZE], Stock(k, NOISELESS).copy(link).compiled_for(False)
        logits = link(bits[:BATCH_SIZE])
        check_agreement(logits, ops.stack(quiet(few), axis=1))
        loss = quiet.compute_loss(few, tuple(few.T), quiet(few))
        check_agreement(link.loss(bits[:BATCH_SIZE], logits), loss)

        link.snr_db = SNR_DB
        link.compile(metrics=[])  # the stock model tracks no error rates either
        ours, name = fitting(link, bits, bits), f"NOMA ({k}, {k}) step"
        yield Race(name, ours, stock_fits(link, messages, steps_per_execution=GROUP_SIZE), 3, steps)
        if k == 2:
            stock = stock_fits(link, messages)
            for jit_compile in ("auto", True):
                own = fitting(sequential(k, jit_compile), messages, messages)
                yield Race(f"{name} in a Sequential, {jit_compile=}", own, stock, 2, steps)


def sequential(k: int, jit_compile: object) -> keras.Model:
    model = keras.Sequential(
        [
            keras.Input((2,), dtype="int32"),
            SuperpositionEncoder((k, k), hidden_units=4**k),
            BroadcastChannel(SNR_DB),
            SICNetDecoder((k, k), hidden_units=[4**k]),
        ]
    )
    model.compile("adam", WeightedUserLoss(WEIGHTS), jit_compile=jit_compile)
    return model
