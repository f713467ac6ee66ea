"""Whole systems on each backend: compiled or not, in mixed precision, and on several devices."""

import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from tests.harness import dtype_policy
from tests.signals import numpy

pytestmark = [pytest.mark.backends, pytest.mark.slow]

BACKEND = keras.backend.backend()


def penalties():
    return [knp.PAPRLoss(0.2), knp.ACPRLoss(weight=0.001)]


SYSTEMS = {
    "ofdm": lambda snr_db: knp.OFDMLink(
        knp.ConvolutionalAutoencoder(), 12, snr_db=snr_db, penalties=penalties()
    ),
    "noma": lambda snr_db: knp.NOMALink(snr_db=(snr_db, snr_db - 3)),
    "noma_ofdm": lambda snr_db: knp.NOMAOFDMLink(
        knp.LearnedWaveform(8, 1, 8, 1),
        num_subcarriers=12,
        snr_db=(snr_db + 8, snr_db + 5),
        penalties=penalties(),
    ),
}


def predictions(link, jit_compile=False):
    """The samples and the logits, each over its largest."""
    bits = link.random_bits(8, seed=0).astype("float32")
    link.compile(jit_compile=jit_compile)
    outputs = numpy(link.transmitter(bits)), link.predict_on_batch(bits).astype("float32")
    return np.concatenate([y.ravel() / np.abs(y).max() for y in outputs])


@pytest.mark.parametrize("policy", ["float32", "mixed_float16", "mixed_bfloat16"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_short_training_learns_and_agrees_with_float32(system, policy):
    with dtype_policy(policy):
        link = SYSTEMS[system](12)
        link.compile(keras.optimizers.Adam(3e-3), jit_compile=BACKEND == "jax")
        losses = link.fit(knp.RandomBits(link, 64, 25), epochs=2, verbose=0).history["loss"]
    assert losses[1] < 0.97 * losses[0]
    link.snr_db = np.add(link.snr_db, 100).tolist()
    if policy != "float32":
        exact = SYSTEMS[system](12)
        exact.set_weights(link.get_weights())
        np.testing.assert_allclose(predictions(link), predictions(exact), atol=0.05)
    elif BACKEND != "torch":
        np.testing.assert_allclose(predictions(link, True), predictions(link), atol=1e-3)


@pytest.mark.skipif(BACKEND != "torch", reason="the other backends compile every system")
def test_torch_compile_agrees():
    link = knp.OFDMLink(knp.DFTSpread(), 12, snr_db=120)
    np.testing.assert_allclose(predictions(link, True), predictions(link), atol=1e-3)


@pytest.mark.skipif(BACKEND != "torch", reason="only its tensors change in place")
@pytest.mark.parametrize("waveform", [knp.LearnedWaveform(8, 3, 8, 3), knp.LearnedClipping()])
def test_waveforms_of_several_stages_train_on_torch(waveform):
    link = knp.OFDMLink(waveform, 12, snr_db=10)
    before = [weight.numpy().copy() for weight in link.trainable_weights]
    link.fit(knp.RandomBits(link, 8, 2), verbose=0)
    moves = [
        abs(w.numpy() - old).max() for w, old in zip(link.trainable_weights, before, strict=True)
    ]
    assert 1e-4 < np.max(moves) < 0.01


@pytest.mark.skipif(BACKEND == "torch", reason="needs tf.distribute or keras.distribution")
@pytest.mark.long
def test_data_parallel_training():
    subprocess.run(
        [sys.executable, "-m", "tests.replicas"], cwd=Path(__file__).parents[1], check=True
    )
