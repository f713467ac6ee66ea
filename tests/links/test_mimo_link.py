"""Precoding links, against closed forms and against NumPy between their halves."""

import keras
import numpy as np
import pytest
from scipy.stats import gamma

import keras_noma_papr as knp
from keras_noma_papr import MIMOLink, design, evaluation, presets
from tests import signals
from tests.harness import serve, tensorflow_only
from tests.signals import as_complex, as_iq, gaussian, numpy

LINEAR = {"amplifier": knp.LinearAmplifier(), "input_backoff_db": 0}
SMALL = {"num_antennas": 4, "num_users": 2, "num_subcarriers": 24}
GRAY = knp.BeamNOMA(constellation=knp.PowerDomain(), detector=knp.ExactMAP())


def rayleigh(rows, users, antennas, count):
    turns = np.outer(range(4), np.arange(count) - count // 2) / count
    return gaussian(rows, users, antennas, 4, seed=3) @ np.exp(-2j * np.pi * turns) / 2


def test_zero_forcing_has_the_error_rate_of_its_gamma_distributed_gain():
    link = MIMOLink(knp.ZeroForcing((0.5, 0.5)), bits_per_symbol=2, **SMALL, **LINEAR)
    gains = gamma(4 - 2 + 1).ppf((np.arange(2000) + 0.5) / 2000) * 4 / 2
    expected = np.mean([evaluation.qam_ber(10 * np.log10(gain), 2) for gain in gains])
    found = evaluation.error_rates(link, 0, 4000, progress=False)
    np.testing.assert_allclose(found.user_ber[0], expected, rtol=0.05)
    assert "perfect_csi" in found.needs


def test_the_power_loss_of_a_linear_amplifier_is_its_back_off_and_csi_errors_show_as_evm():
    link = MIMOLink(amplifier=knp.LinearAmplifier(), input_backoff_db=3, csi=knp.NoisyCSI(-25))
    link.compile(jit_compile=False)
    found = evaluation.power_loss(link, 40)
    assert (found.power_loss_db, found.output_backoff_db) == pytest.approx((3, 3), abs=0.1)
    assert found.evm**2 == pytest.approx(10**-2.5 * 4 / (16 - 4), rel=0.1)


def test_the_preset_meets_its_target_on_channels_of_numpy():
    link, channel = presets.load("mimo16x4-acpr45"), rayleigh(100, 4, 16, 72)
    assert link.precoder.passes <= 64
    bits = link.random_bits(100, seed=7)
    x = as_complex(link.transmitter(bits, channel_response=channel.astype("complex64")))
    assert x.shape == (100, 16, 288) and signals.power(x) == pytest.approx(1, abs=0.04)
    assert signals.acpr_db(x.reshape(-1, 288), 72) < -100
    y = signals.rapp(x * 10 ** (-link.input_backoff_db / 20))
    assert signals.acpr_db(y.reshape(-1, 288), 72) <= -45
    heard = np.einsum("bumn,bmn->bun", channel, y @ np.linalg.pinv(signals.modulate(np.eye(72))))
    symbols = as_complex(knp.QAMMapper(4)(bits)).reshape(heard.shape)
    gains = np.sum(heard * symbols.conj(), (1, 2)).real / np.sum(abs(symbols) ** 2, (1, 2))
    assert np.sqrt(signals.power(heard / gains[:, None, None] - symbols)) <= 0.08
    inverse = np.linalg.pinv(channel.transpose(0, 3, 1, 2))
    relative = gains**2 * np.mean(np.sum(abs(inverse) ** 2, -1), (1, 2))
    assert -10 * np.log10(relative.mean()) <= 6.0


@pytest.mark.slow
@pytest.mark.long
def test_the_presets_weights_beat_clipping_on_another_array():
    learned = presets.load("mimo16x4-acpr45").replace(num_antennas=4, num_users=2)
    tuned = design.tune_precoder(learned, num_examples=100)
    found = evaluation.power_loss(tuned, 100)
    assert found.acpr_db <= -45 and found.evm <= 0.08
    assert found.power_loss_db < 8.1 - 1  # null-space clipping with 256 passes
    np.testing.assert_array_equal(tuned.precoder.knots, learned.precoder.knots)


def test_precoded_pilots_cost_little_and_halves_work_alone():
    link = MIMOLink(
        knp.MaximumRatio(), 16, 1, channel_knowledge="pilots", cyclic_prefix=3, snr_db=40
    )
    channel, bits = rayleigh(20, 1, 16, 72).astype("complex64"), link.random_bits(20, seed=0)

    def received(samples):
        symbols = knp.OFDMDemodulator(4, 3)(link.amplify(samples))
        return knp.OFDMModulator(4, 3)(knp.ArrayChannel()(symbols, channel))[:, 0]

    samples = received(link.transmitter(bits, channel_response=channel))
    pilots = received(link.pilot(channel_response=channel))
    assert np.array_equal(numpy(link.receiver(0)(samples, pilots=pilots)) > 0, bits)
    assert link.rate == pytest.approx(4 * 72 / 75 * 13 / 14)


@pytest.mark.parametrize(
    ("access", "sizes"),
    [
        (GRAY, {"num_users": 4, "user_angles": [-0.5, 0.5, -0.5, 0.5]}),
        (knp.RateSplitting(0.9, common_users=[1]), {"user_angles": [-0.5, 0.5]}),
    ],
    ids=["NOMA", "rate splitting"],
)
def test_users_that_share_a_stream_get_their_own_bits_after_a_load(access, sizes, tmp_path):
    arguments = SMALL | sizes | {"bits_per_symbol": 2, "fading": None, "snr_db": 45}
    MIMOLink(access=access, **arguments).save(tmp_path / "link.keras")
    link = keras.saving.load_model(tmp_path / "link.keras")
    bits = link.random_bits(30, seed=0)
    assert np.array_equal(numpy(link(bits)) > 0, bits)
    link.snr_db = 8
    bits = link.random_bits(400, seed=0)
    assert signals.logit_scale(bits, numpy(link(bits))) == pytest.approx(1, abs=0.15)


def test_leakage_goes_to_a_lone_user_with_the_gain_of_the_array():
    link = MIMOLink(num_antennas=8, num_users=1, fading=None, user_angles=[0.4], input_backoff_db=6)
    pattern, acpr_db = (
        evaluation.radiation_pattern(link, 20),
        evaluation.power_loss(link, 20).acpr_db,
    )
    assert pattern.worst_angle == pytest.approx(0.4, abs=0.005)
    assert pattern.signal_db.max() == pytest.approx(10 * np.log10(8), abs=0.01)
    assert pattern.leakage_db.max() == pytest.approx(acpr_db + 10 * np.log10(8), abs=0.02)


def test_the_back_off_always_follows_a_precoder_that_knows_the_amplifiers(tmp_path):
    link, other = (MIMOLink(knp.LearnedPrecoder(db, passes=2), **SMALL) for db in (8.0, 14.0))
    own_db = link.input_backoff_db
    with pytest.raises(ValueError, match="power_loss_db"):
        link.input_backoff_db = 20
    assert link.input_backoff_db == own_db
    other.save_weights(tmp_path / "other.weights.h5")
    link.load_weights(tmp_path / "other.weights.h5")
    assert link.input_backoff_db == pytest.approx(other.input_backoff_db, abs=1e-3)
    assert link.replace(precoder=knp.ZeroForcing()).input_backoff_db == 11


@tensorflow_only
@pytest.mark.slow
def test_a_precoding_transmitter_serves_alone(tmp_path):
    link = MIMOLink(knp.LearnedPrecoder(8.0, passes=4), **SMALL)
    inputs = [link.random_bits(3).astype("float32"), as_iq(rayleigh(3, 2, 4, 24)).astype("float32")]
    link.transmitter.export(tmp_path, verbose=False)
    np.testing.assert_allclose(serve(tmp_path, inputs)[0], link.transmitter(*inputs), atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_users": 5}, "no more streams than the 4 antennas"),
        ({"fading": None, "user_angles": [0.2, 0.2]}, "singular"),
        ({"user_angles": [30, 60]}, "user_angles"),
        ({"num_users": 3, "access": GRAY}, "multiple of the 2 users"),
        ({"channel_knowledge": "pilots"}, "cyclic_prefix"),
        ({"amplifier": knp.AmplifierArray([knp.RAPPAmplifier()] * 3)}, "each of the 4 antennas"),
    ],
)
def test_a_link_that_cannot_work_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        MIMOLink(**SMALL | arguments)


@pytest.mark.slow
@pytest.mark.long
def test_tuning_leaves_room_in_the_evm_for_an_error_in_the_csi():
    link = MIMOLink(
        knp.LearnedPrecoder(7.0, passes=8), 8, 2, num_subcarriers=24, csi=knp.NoisyCSI(-20)
    )
    found = evaluation.power_loss(design.tune_precoder(link, num_examples=40), 40)
    assert found.evm <= 0.08
    assert -48 < found.acpr_db <= -45  # and not far more back-off, which would hardly lower the EVM
