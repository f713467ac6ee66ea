"""A setting takes effect everywhere at once, or assigning it raises."""

import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from keras_noma_papr import NOMALink, OFDMLink, RAPPAmplifier, evaluation
from tests.signals import numpy


def ber(link, bits):
    return np.mean((link.predict_on_batch(bits) > 0) != bits)


def test_what_cannot_take_effect_raises():
    link = OFDMLink(num_subcarriers=12, penalties=[knp.ACPRLoss()])
    changes = {"amplifier": RAPPAmplifier(), "waveform": knp.DFTSpread(), "oversampling": 8}
    for name, value in (changes | {"fading": knp.BlockFading(), "transmitter": None}).items():
        with pytest.raises(AttributeError, match=r"link\.replace"):
            setattr(link, name, value)
    parts = [
        (link.amplifier, "p"),
        (link.amplifier, "input_saturation"),
        (link.penalties[0], "target_db"),
        (knp.PowerNormalization(), "power"),
        (knp.QAMDemapper(), "noise_power"),
        (knp.OFDMModulator(), "oversampling"),
    ]
    for part, name in parts:
        with pytest.raises(AttributeError, match=f"`{name}` of this .* is fixed"):
            setattr(part, name, 10)


def test_the_parts_own_setters_are_the_links():
    options = {"num_subcarriers": 24, "bits_per_symbol": 4}
    link, fresh = OFDMLink(**options), OFDMLink(**options, input_backoff_db=10, snr_db=27)
    bits = link.random_bits(2000, seed=0)
    assert ber(link, bits) > 0.03
    link.back_off.db, link.channel.snr_db = 10, 27
    assert ber(link, bits) < 2e-3
    samples = link.amplify(link.transmitter(bits[:4]))
    np.testing.assert_allclose(numpy(link.receiver(samples)), numpy(fresh.receiver(samples)), 1e-4)


def test_load_weights_brings_only_what_was_learned(tmp_path):
    waveform = knp.LearnedWaveform(4, 1, 4, 1)
    source = OFDMLink(waveform, 12, input_backoff_db=1, snr_db=3)
    source.save_weights(tmp_path / "link.weights.h5")
    options = {"amplifier": knp.SalehAmplifier(), "input_backoff_db": 12, "snr_db": 40}
    link, expected = OFDMLink(waveform, 12, **options), source.replace(**options)
    link.load_weights(tmp_path / "link.weights.h5")
    for actual, wanted in zip(link.get_weights(), expected.get_weights(), strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-6)


def test_replace_keeps_loaded_receivers_and_refuses_to_drop_them(tmp_path):
    detector = knp.SICNet(hidden_units=(8,))
    NOMALink(detector=detector).save(tmp_path / "link.keras")
    link = keras.saving.load_model(tmp_path / "link.keras")
    copy = link.replace(detector=detector)
    for ours, theirs in zip(link.trainable_weights, copy.trainable_weights, strict=True):
        assert ours is not theirs
        np.testing.assert_array_equal(ours.numpy(), theirs.numpy())
    with pytest.raises(ValueError, match="weights of `detector`"):
        link.replace(detector=knp.SICNet(hidden_units=(9,)))


def test_replace_copies_an_amplifier_with_weights():
    class Learned(RAPPAmplifier):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.scale = self.add_weight((), "ones")

        def amplify(self, x):
            return super().amplify(x * self.scale)

    link = OFDMLink(num_subcarriers=12, amplifier=Learned())
    link.amplifier.scale.assign(0.5)
    copy = link.replace(snr_db=3)
    link.amplifier.scale.assign(2.0)
    assert copy.amplifier.scale.numpy() == 0.5


def test_an_amplifier_that_does_not_saturate_at_1():
    amplifier, penalties = RAPPAmplifier(saturation=0.5), [knp.OutputBackOffLoss()]
    link = OFDMLink(
        num_subcarriers=24, amplifier=amplifier, input_backoff_db=6, penalties=penalties
    )
    link(link.random_bits(1000, seed=0))
    backoff_db = evaluation.spectrum(
        OFDMLink(num_subcarriers=24, input_backoff_db=6)
    ).output_backoff_db
    assert float(link.losses[0]) == pytest.approx(backoff_db, abs=0.05)
    row = evaluation.compare({"": link}, ber=0.02, papr_examples=1000, progress=False)[""]
    assert row["snr_db"] == pytest.approx(evaluation.snr_for_ber(link, 0.02, progress=False))
    assert row["snr_db"] - row["peak_snr_db"] == pytest.approx(6.02, abs=0.01)


def test_calls_in_a_loop_stay_noisy_follow_settings_and_raise():
    link = knp.OFDMLink(num_subcarriers=12, snr_db=5)
    bits = link.random_bits(200, seed=0)
    *_, before, last = [np.array(link(bits)) for _ in range(6)]
    assert np.mean((last > 0) != bits) > 0.05 and np.abs(last - before).min() > 0
    link.snr_db = 40
    np.testing.assert_array_equal(np.array(link(bits)) > 0, bits)
    with pytest.raises(ValueError, match="only 0 and 1"):
        link(2 * bits)
