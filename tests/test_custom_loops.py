"""Sionna's habits: a `GradientTape` loop, tensors as settings, and `tf.saved_model.save`."""

import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from tests.harness import tensorflow_only
from tests.signals import as_iq, gaussian, power

pytestmark = tensorflow_only
tf = pytest.importorskip("tensorflow")

SYMBOLS = as_iq(gaussian(64, 12))


def train(step, callbacks, model=None, epochs=3, steps=30, logs=dict):
    callbacks = keras.callbacks.CallbackList(callbacks, model=model)
    callbacks.on_train_begin()
    for epoch in range(epochs):
        callbacks.on_epoch_begin(epoch)
        for batch in range(steps):
            loss = float(step())
            callbacks.on_train_batch_end(batch)
        callbacks.on_epoch_end(epoch, logs())
        yield loss
    callbacks.on_train_end()


def step_on(loss_of, variables, jit_compile=False):
    optimizer = keras.optimizers.Adam(0.02)

    @tf.function(jit_compile=jit_compile)
    def step():
        with tf.GradientTape() as tape:
            loss = loss_of()
        optimizer.apply(tape.gradient(loss, variables), variables)
        return loss

    return step


@pytest.mark.parametrize("is_in_model", [False, True])
def test_signal_losses_and_their_callbacks(is_in_model):
    acpr, papr = knp.ACPRLoss(4, weight=0.01), knp.PAPRLoss(0.01)
    penalties = [knp.SignalPenalty(loss) for loss in (acpr, papr)] if is_in_model else []
    layers = [keras.layers.Dense(2), knp.OFDMModulator(), knp.RAPPAmplifier(), *penalties]
    model, direct = (
        keras.Sequential([keras.Input((12, 2)), *layers]),
        [acpr, papr] * (not is_in_model),
    )

    mse = knp.SymbolMSELoss()

    def loss_of():
        y = model(SYMBOLS, training=True)
        error = mse(None, knp.OFDMDemodulator()(y) - SYMBOLS)
        return error + sum(model.losses) + sum(loss(None, y) for loss in direct)

    multipliers = knp.AdaptiveMultipliers(acpr_db=-30, losses=direct)
    callbacks = [knp.GradualLossScheduler(1, losses=direct), multipliers]
    epochs = train(step_on(loss_of, model.trainable_variables), callbacks, model, steps=150)
    next(epochs)
    assert (acpr.weight, float(acpr(None, model(SYMBOLS)))) == (pytest.approx(0.01), 0)
    list(epochs)
    assert float(knp.ACPR(4)(None, model(SYMBOLS))) == pytest.approx(-30.1, abs=0.5)


def test_a_loop_that_forgets_training_is_told():
    model = keras.Sequential(
        [keras.Input((12, 2)), knp.OFDMModulator(), knp.SignalPenalty(knp.ACPRLoss())]
    )
    with pytest.raises(ValueError, match="training=True"):
        list(train(lambda: tf.reduce_sum(model(SYMBOLS)), [knp.AdaptiveMultipliers(-30)], model))


def test_user_weights_adapt():
    layers = [
        knp.SuperpositionEncoder((2, 2)),
        knp.BroadcastChannel((15, 6)),
        knp.SICNetDecoder((2, 2)),
    ]
    model = keras.Sequential([keras.Input((2,), dtype="int32"), *layers])
    loss, messages = (
        knp.WeightedUserLoss((0.5, 0.5)),
        np.random.default_rng(0).integers(4, size=(2000, 2)),
    )

    def rates():
        return {f"ser_{u}": knp.UserErrorRate(u)(messages, model(messages)) for u in (0, 1)}

    step = step_on(
        lambda: loss(messages, model(messages, training=True)), model.trainable_variables, True
    )
    list(train(step, [knp.AdaptiveUserWeights(fairness="max_min", losses=[loss])], logs=rates))
    assert loss.weights[1] > 0.6


@pytest.mark.parametrize("jit_compile", [False, True])
def test_settings_as_tensors(jit_compile):
    back_off, channel, x = knp.BackOff(0), knp.AWGNChannel(0, oversampling=1), gaussian(100, 400)

    @tf.function(jit_compile=jit_compile)
    def run(db):
        per_call = back_off(x, db=db), channel(0 * x, snr_db=db), channel(0 * x, 10 ** (-db / 10))
        back_off.db = channel.snr_db = db
        return *per_call, back_off(x), channel(0 * x)

    for db in (10.0, 20.0):
        np.testing.assert_allclose([power(y) for y in run(tf.constant(db))], 10 ** (-db / 10), 0.03)
    for make in (knp.BackOff, knp.AWGNChannel):
        with pytest.raises(TypeError, match="in the call"):
            tf.function(lambda db, make=make: make(db)(x))(tf.constant(3.0))
        with pytest.raises(TypeError, match="in the call"):
            make(tf.Variable(3.0))


def test_saved_model_save_with_channels_and_losses(tmp_path):
    class Module(tf.Module):
        def __init__(self):
            self.channel, self.fading = knp.AWGNChannel(10, oversampling=1), knp.BlockFading()
            self.loss = knp.PAPRLoss()

        @tf.function(input_signature=[tf.TensorSpec((None, 400, 2))])
        def __call__(self, x):
            y = self.channel(self.fading(x))
            return y, self.loss(None, y)

    model = keras.Sequential([keras.Input((400, 2)), knp.AWGNChannel(10, oversampling=1)])
    tf.saved_model.save(Module(), tmp_path / "module")
    tf.saved_model.save(model, tmp_path / "model")
    module, served = (
        tf.saved_model.load(tmp_path / "module"),
        tf.saved_model.load(tmp_path / "model"),
    )
    x = tf.zeros((100, 400, 2))
    for run in (module, served.signatures["serving_default"]):
        first, second = (tf.nest.flatten(run(x))[0] for _ in range(2))
        assert 2 * np.mean((first - second) ** 2) == pytest.approx(0.2, rel=0.03)
