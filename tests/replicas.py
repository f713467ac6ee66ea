"""Data-parallel training on four virtual CPU devices. `test_backends.py` runs this as a script,
because the devices must be set up before the backend starts.
"""

import contextlib
import os

if __name__ == "__main__":
    os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import keras
import numpy as np

import keras_noma_papr as knp
from tests.signals import as_iq, gaussian


@contextlib.contextmanager
def jax_replicas():
    keras.distribution.set_distribution(keras.distribution.DataParallel())
    yield
    keras.distribution.set_distribution(None)


def replica_scope():
    if keras.backend.backend() == "jax":
        assert len(keras.distribution.list_devices()) == 4
        return jax_replicas
    import tensorflow as tf

    devices = [tf.config.LogicalDeviceConfiguration()] * 4
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], devices)
    return tf.distribute.MirroredStrategy([f"CPU:{index}" for index in range(4)]).scope


def check_that_replicas_draw_independently(scope):
    makers = [lambda: knp.AWGNChannel(0, oversampling=1), lambda: knp.BroadcastChannel((3, 0), 1)]
    if keras.backend.backend() == "tensorflow":
        makers.append(lambda: knp.SionnaChannel("TDL-C300", subcarrier_spacing=2e7))
    for make in makers:
        with scope():
            model = keras.Sequential([keras.Input((500, 2)), make()])
            rows = model.predict(np.ones((16, 500, 2)), batch_size=8, verbose=0).reshape(16, -1)
        correlations = np.corrcoef(rows)[np.triu_indices(16, 1)]
        assert np.abs(correlations).max() < 0.9, model.layers


def after_training(scope):
    """The loss and every weight, on a batch whose quarters differ in power and in spectrum."""
    x = as_iq(gaussian(16, 12) * np.repeat([0.2, 1, 2, 4], 4)[:, None])
    keras.utils.set_random_seed(0)
    with scope():
        inputs = keras.Input((12, 2))
        sent = knp.PowerNormalization()(knp.OFDMModulator()(keras.layers.Dense(2)(inputs)))
        amplified = knp.RAPPAmplifier()(knp.SignalPenalty(knp.PAPRLoss(0.1))(sent))
        amplified = knp.SignalPenalty(knp.ACPRLoss(weight=0.1))(amplified)
        outputs = knp.BussgangCompensator()(amplified, sent, amplified)
        model = keras.Model(inputs, outputs)
        model.compile(keras.optimizers.SGD(0.02), "mse", metrics=[knp.ACPR(4), knp.PAPR()])
        logs = model.fit(x, np.zeros((16, 48, 2)), batch_size=16, epochs=2, verbose=0).history
        return logs | {
            weight.path.split("/")[-1] + str(index): weight.numpy()
            for index, weight in enumerate(model.weights)
        }


def check_that_statistics_span_the_whole_batch(scope):
    alone, shared = after_training(contextlib.nullcontext), after_training(scope)
    for name, expected in alone.items():
        np.testing.assert_allclose(shared[name], expected, rtol=1e-3, atol=1e-5, err_msg=name)


def check_that_links_train(scope):
    def ofdm():
        penalties = [knp.PAPRLoss(0.05), knp.ACPRLoss(weight=0.01)]
        link = knp.OFDMLink(knp.ConvolutionalAutoencoder(), 12, snr_db=20, penalties=penalties)
        link.compile(keras.optimizers.Adam(0.01))
        return link

    for make in (ofdm, knp.NOMALink):
        with scope():
            link = make()
            losses = link.fit(knp.RandomBits(link, 64, 25), epochs=3, verbose=0).history["loss"]
            assert losses[-1] < losses[0], losses
            link.snr_db = link.snr_db
            assert knp.evaluation.error_rates(link, [20], 100, progress=False).ber[0] < 0.3


if __name__ == "__main__":
    scope = replica_scope()
    check_that_replicas_draw_independently(scope)
    check_that_statistics_span_the_whole_batch(scope)
    check_that_links_train(scope)
