import itertools

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp

from keras_noma_papr import (
    BroadcastChannel,
    PowerDomain,
    SICNetDecoder,
    SubcarrierDemapper,
    SubcarrierMapper,
    SuperpositionEncoder,
    WeightedUserLoss,
    evaluation,
)
from keras_noma_papr.layers.noma.classical_receivers import HardSICReceiver, MAPReceiver
from keras_noma_papr.layers.noma.sicnet_receiver import SICNetReceiver
from tests.harness import LayerContract, serve, tensorflow_only
from tests.signals import as_complex, as_iq, gaussian, numpy, power


def every_message(*alphabets):
    return np.array(list(itertools.product(*map(range, alphabets))), "int32")


class TestEncoder(LayerContract):
    def make(self):
        return SuperpositionEncoder((1, 2), num_symbols=2)

    def example(self):
        return every_message(2, 4)


class TestDecoder(LayerContract):
    def make(self):
        return SICNetDecoder((1, 2))

    def example(self):
        return gaussian(6, 2, 2)


class TestSICNetReceiver(LayerContract):
    def make(self):
        return SICNetReceiver((1, 2), num_symbols=2, user=0, noise_aware=True)

    def example(self):
        return gaussian(6, 2)


class TestMAPReceiver(TestSICNetReceiver):
    def make(self):
        return MAPReceiver(PowerDomain().encoder((2, 2), 2), user=0, output="bits")


class TestHardSICReceiver(TestMAPReceiver):
    def make(self):
        return HardSICReceiver(PowerDomain().encoder((2, 2), 2), user=0)


class TestSubcarrierMapper(LayerContract):
    def make(self):
        return SubcarrierMapper()

    def example(self):
        return gaussian(6, 3, 4)


class TestSubcarrierDemapper(TestSubcarrierMapper):
    def make(self):
        return SubcarrierDemapper(num_symbols=2)


@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(1, 3), st.booleans())
def test_the_encoder_reads_a_codebook_of_power_1(sizes, num_symbols, has_hidden_layer):
    encoder = SuperpositionEncoder(sizes, num_symbols, 8 if has_hidden_layer else None)
    codebook, messages = as_complex(encoder.codebook), every_message(*encoder.alphabets)
    assert power(codebook) == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(as_complex(encoder(messages)), codebook[tuple(messages.T)], 1e-6)


@pytest.mark.parametrize("wrong", [[2, 0], [0, 4], [-1, 0], [0.5, 0], [np.nan, 0]])
def test_a_message_outside_its_alphabet_raises_or_gives_nan(wrong):
    messages, encoder = np.array([[1, 3], wrong], "float32"), SuperpositionEncoder((1, 2))
    with pytest.raises(ValueError, match=r"from 0 to below \(2, 4\)"):
        encoder(messages)
    if keras.backend.backend() != "torch":  # which predicts eagerly
        model = keras.Sequential([encoder, BroadcastChannel((9, 3)), SICNetDecoder((1, 2))])
        logits = model.predict_on_batch(messages)
        assert np.isnan(logits[:, :, 0]).tolist() == [[False, False], [True, True]]


def test_wrong_arguments():
    with pytest.raises(ValueError, match="at most 16 bits in all"):
        SuperpositionEncoder((9, 8))
    with pytest.raises(TypeError, match="one number of bits per user"):
        SICNetDecoder(2)
    with pytest.raises(ValueError, match="one integer per user"):
        SuperpositionEncoder((2, 2))(np.zeros((4, 3), "int32"))
    with pytest.raises(ValueError, match=r"shape \(4, 4, 1\)"):
        SuperpositionEncoder((2, 2)).codebook = gaussian(16, 1)
    with pytest.raises(ValueError, match="as from BroadcastChannel"):
        SICNetDecoder((2, 2))(gaussian(4, 3, 1))
    with pytest.raises(ValueError, match="multiple of num_symbols=5"):
        SubcarrierDemapper(5)(gaussian(4, 2, 72))


def test_each_user_reads_only_its_own_samples_unless_wired_as_published():
    decoder, y = SICNetDecoder((1, 3, 2)), gaussian(5, 3, 2)
    logits = numpy(decoder(y))
    for user, size in enumerate((2, 8, 4)):
        alone = numpy(decoder.receiver(user)(y[:, user]))
        np.testing.assert_allclose(alone, logits[:, user, :size], atol=1e-5)
        assert (logits[:, user, size:] < -1e4).all()
    assert np.isfinite(logits.astype("float16")).all()

    published = SICNetDecoder((1, 3, 2), wiring="as_published")
    assert not np.allclose(numpy(published(y))[:, 0], numpy(published(y * [[1], [1], [2]]))[:, 0])
    with pytest.raises(ValueError, match="cannot run alone"):
        published.receiver(0)(y[:, 0])


def test_bit_logits_are_the_marginals_of_the_message_logits():
    of_messages, of_bits = (SICNetDecoder((1, 2), x, num_symbols=1) for x in ("messages", "bits"))
    of_bits.set_weights(of_messages.get_weights())
    y = 5 * gaussian(7, 2, 1)
    p = np.exp(log_softmax(numpy(of_messages(y)).astype(float), axis=-1))
    ones = np.stack([p[:, 0, 1], p[:, 1, 2] + p[:, 1, 3], p[:, 1, 1] + p[:, 1, 3]], axis=1)
    np.testing.assert_allclose(numpy(of_bits(y)), np.log(ones / (1 - ones)), atol=1e-4)


@pytest.mark.parametrize("user", range(3))
def test_map_equals_the_sum_over_the_codebook(user):
    encoder = SuperpositionEncoder((1, 2, 3), num_symbols=2)
    encoder.codebook = gaussian(2, 4, 8, 2, seed=1)
    y, h, noise_power = gaussian(9, 2, seed=2), gaussian(9, 2, seed=3), 0.2
    errors = y[:, None, None, None] - h[:, None, None, None] * as_complex(encoder.codebook)
    others = tuple({1, 2, 3} - {user + 1})
    expected = logsumexp(-np.sum(np.abs(errors) ** 2, axis=-1) / noise_power, axis=others)
    logits = MAPReceiver(encoder, user)(y, noise_power=noise_power, channel_response=h)
    np.testing.assert_allclose(log_softmax(numpy(logits), 1), log_softmax(expected, 1), atol=2e-4)


@pytest.mark.parametrize("gray", [False, True])
def test_hard_sic_decides_subtracts_and_decides(gray):
    encoder, y = PowerDomain((0.3, 0.7), gray).encoder((2, 2), 1), as_iq(gaussian(200, 1))
    weak = np.sign(y[:, 0])
    strong = np.sign(y[:, 0] - weak * 0.35**0.5) * (-weak if gray else 1)
    for user, signs in enumerate((strong, weak)):
        decided = numpy(HardSICReceiver(encoder, user)(y)).argmax(axis=1)
        np.testing.assert_array_equal(decided, (signs < 0) @ [2, 1])


def test_the_demapper_undoes_the_mapper_for_each_user():
    blocks = gaussian(4, 6, 2)
    subcarriers = numpy(SubcarrierMapper()(blocks))
    received = numpy(SubcarrierDemapper(2)(np.stack([subcarriers, -subcarriers], axis=1)))
    np.testing.assert_array_equal(received, np.stack([blocks, -blocks], axis=2))


@tensorflow_only
def test_a_receiver_saves_and_exports_alone(tmp_path):
    receiver, y = SICNetDecoder((2, 2), num_symbols=1).receiver(0), as_iq(gaussian(5, 1))
    receiver.save(tmp_path / "receiver.keras")
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "receiver.keras")(y), receiver(y))
    receiver.export(tmp_path, verbose=False)
    np.testing.assert_allclose(serve(tmp_path, y)[0], receiver(y), atol=1e-5)


@pytest.mark.parametrize("output", ["messages", "bits"])
def test_a_sequential_model_trains_and_is_evaluated(output):
    layers = [
        SuperpositionEncoder((2, 2)),
        BroadcastChannel((15, 6)),
        SICNetDecoder((2, 2), output),
    ]
    model = keras.Sequential([keras.Input((2,), dtype="int32"), *layers])
    loss = WeightedUserLoss((0.5, 0.5), (2, 2) if output == "bits" else None)
    model.compile(keras.optimizers.Adam(0.02), loss)
    messages = np.tile(every_message(4, 4), (6000, 1))
    model.fit(messages, messages, batch_size=512, verbose=0)
    result = evaluation.error_rates(model, [15], 20_000, batch_size=20_000, progress=False)
    assert 0.08 < result.user_ser.mean() < 0.105  # the best codebook and receivers reach 0.0835
