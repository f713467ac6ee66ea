import keras
import numpy as np
import pytest
from scipy.stats import norm

from keras_noma_papr import (
    BlockFading,
    CodedLink,
    DFTSpread,
    ExactMAP,
    HardSIC,
    NOMALink,
    NOMAOFDMLink,
    OrthogonalAccess,
    PowerDomain,
    QAMMapper,
    RandomBits,
    SICNet,
    SionnaChannel,
    WeightedUserLoss,
    evaluation,
)
from keras_noma_papr.receivers.observation import Observation
from tests.harness import needs_sionna, serve, tensorflow_only
from tests.signals import as_complex, numpy


def measure(link, snr_db, count=100_000):
    return evaluation.error_rates(link, [snr_db], count, progress=False)


def test_default_gray_superposition_is_5g_16_qam():
    link = NOMALink(constellation=PowerDomain())
    bits = link.random_bits(100, seed=0)
    expected = QAMMapper(4)(bits[:, [2, 3, 0, 1]])
    np.testing.assert_allclose(numpy(link.transmitter(bits)), numpy(expected), atol=1e-6)


def test_gray_superposition_matches_its_closed_form():
    link = NOMALink(constellation=PowerDomain((0.138, 0.862)), detector=HardSIC())
    near, far = np.sqrt([0.138, 0.862])
    strong, weak = (norm(scale=10 ** (-snr_db / 20)).sf for snr_db in (15, 6))
    expected = [
        strong(near) + (strong(2 * far - near) - strong(2 * far + near)) / 2,
        (weak(far - near) + weak(far + near)) / 2,
    ]
    np.testing.assert_allclose(measure(link, 15).user_ber[0], expected, rtol=0.04)


def test_orthogonal_access_gives_each_user_a_16_qam_axis():
    link = NOMALink(constellation=OrthogonalAccess(), detector=HardSIC(), snr_db=(12, 6))
    expected = evaluation.qam_ber([12, 6], 4)
    np.testing.assert_allclose(measure(link, 12).user_ber[0], expected, rtol=0.04)
    codebook = as_complex(OrthogonalAccess().codebook((2, 6, 4), 3))
    for user, symbols in enumerate(([0], [0, 1], [2])):  # 1, 3 and 2 axes
        assert np.flatnonzero(codebook.var(axis=user).max((0, 1))).tolist() == symbols


@pytest.mark.parametrize(
    ("knowledge", "error", "needs"),
    [
        ("perfect", 0, "channel_response"),
        ("noisy", 0.05, "channel_estimate"),
        ("pilots", 0.1, "pilots"),
    ],
)
def test_qpsk_in_rayleigh_fading_matches_its_closed_form(knowledge, error, needs):
    options = {"channel_knowledge": knowledge, "estimation_error_db": -13.01}
    link = NOMALink((2,), 1, PowerDomain(), HardSIC(), (10,), fading=BlockFading(), **options)
    snr = 1 / (error + 0.1 * (1 + error))  # with the estimate's error counted as noise
    result = measure(link, 10)
    assert result.ber[0] == pytest.approx((1 - np.sqrt(snr / (2 + snr))) / 2, rel=0.04)
    assert result.needs == (needs,)


def test_training_nears_map_and_the_link_survives_saving(tmp_path):
    link = NOMALink(output="messages")
    schedule = keras.optimizers.schedules.CosineDecay(0.03, 500)
    link.compile(keras.optimizers.Adam(schedule), WeightedUserLoss((0.7, 0.3)))
    link.fit(RandomBits(link, 1000, 500), verbose=0)
    link.save(tmp_path / "link.keras")
    loaded = keras.saving.load_model(tmp_path / "link.keras")
    assert loaded.user_weights == loaded.loss.weights == (0.7, 0.3)
    rates = measure(loaded, 15).user_ser[0]
    np.testing.assert_allclose(
        rates, measure(link.replace(detector=ExactMAP()), 15).user_ser[0], 0.1
    )
    np.testing.assert_allclose(rates, [0.014, 0.168], 0.2)  # the best codebook's, with MAP


def test_weights_and_snr_change_without_compiling():
    link = NOMALink(constellation=PowerDomain(), detector=ExactMAP(), user_weights=(1, 0))
    bits = link.random_bits(4000, seed=0)
    strong = link.test_on_batch(bits, bits, return_dict=True)["loss"]
    link.user_weights = (0, 1)
    assert link.evaluate(bits, bits, batch_size=4000, verbose=0)[0] > 5 * strong
    link.snr_db = (40, 40)
    assert link.evaluate(bits, bits, batch_size=4000, verbose=0)[0] < 1e-3


def test_receivers_are_told_the_snr_that_training_draws():
    link = NOMALink(snr_db=(15, 6), train_snr_db=(0, 30))
    users = link.channel.add_noise([Observation(keras.ops.zeros((50, 4000, 2)))] * 2, None, True)
    noise, told = (np.stack([numpy(own[field]) for own in users], axis=1) for field in (0, 1))
    np.testing.assert_allclose(2 * np.mean(noise**2, (2, 3)), told[..., 0], rtol=0.08)
    np.testing.assert_allclose(told[:, 1] / told[:, 0], 10**0.9, rtol=1e-4)
    assert told[:, 0].max() / told[:, 0].min() > 100


def test_the_published_wiring_is_named_in_the_results():
    link = NOMALink(detector=SICNet(wiring="as_published"))
    assert measure(link, 15, 100).needs == ("weaker_users_samples",)


@pytest.mark.parametrize("sizes", [(2, 2), (1, 3, 4)])
def test_the_joint_link_with_a_linear_amplifier_is_the_plain_link(sizes):
    parts = {"constellation": PowerDomain(), "detector": ExactMAP(), "num_symbols": len(sizes) - 1}
    snr_db = np.array([15, 12, 9][: len(sizes)])
    joint = NOMAOFDMLink(DFTSpread(), sizes, input_backoff_db=40, snr_db=snr_db + 40, **parts)
    expected = measure(NOMALink(sizes, snr_db=snr_db, **parts), 15).user_ber
    np.testing.assert_allclose(measure(joint, 55, 3000).user_ber, expected, rtol=0.12)


@tensorflow_only
@pytest.mark.parametrize("kind", [NOMALink, NOMAOFDMLink])
def test_the_transmitter_and_each_receiver_export_alone(kind, tmp_path):
    link = kind(constellation=PowerDomain(), detector=ExactMAP(), snr_db=(40, 31))
    link.save(tmp_path / "link.keras")
    link = keras.saving.load_model(tmp_path / "link.keras")
    bits = link.random_bits(6, seed=0).astype("float32")
    link.transmitter.export(tmp_path / "transmitter", verbose=False)
    (sent,) = serve(tmp_path / "transmitter", bits)
    arrived = numpy(link.amplify(sent)) if kind is NOMAOFDMLink else sent
    for user, own in enumerate(np.split(bits, 2, axis=1)):
        link.receiver(user).export(tmp_path / f"user{user}", verbose=False)
        np.testing.assert_array_equal(serve(tmp_path / f"user{user}", arrived)[0] > 0, own)


@needs_sionna
def test_each_user_has_its_own_ldpc_code_over_a_sionna_channel():
    fading = SionnaChannel("RayleighBlockFading")
    link = NOMALink((2, 2), 1, PowerDomain(), ExactMAP(), (20, 11), fading=fading)
    coded = CodedLink(link, code_rate=(1 / 2, 1 / 3), uses_per_codeword=150)
    result = evaluation.error_rates(coded, [5, 20], 20, batch_size=20, progress=False)
    assert result.user_ser.tolist() == [[1, 1], [0, 0]]


def test_wrong_arguments():
    with pytest.raises(ValueError, match="one SNR for each of 3 users"):
        NOMALink((2, 2, 2))
    with pytest.raises(ValueError, match="`power_shares`"):
        NOMALink(constellation=PowerDomain((0.5, 0.6)))
    with pytest.raises(TypeError, match="`detector`"):
        NOMALink(detector="map")
    with pytest.raises(ValueError, match="`channel_knowledge`"):
        NOMALink(channel_knowledge="pilots")
    with pytest.raises(ValueError, match="`channel_response`"):
        NOMALink(fading=BlockFading()).receiver(0)(np.ones((1, 1), "complex64"))
    with pytest.raises(ValueError, match="still fit"):
        NOMALink().replace(bits_per_user=(2, 3))
    with pytest.raises(ValueError, match="divisor of the 72 data symbols"):
        NOMAOFDMLink(bits_per_user=(5, 5), num_symbols=5)
