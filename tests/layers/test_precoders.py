"""Precoders as plain layers, against NumPy and Sionna."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_noma_papr as knp
from keras_noma_papr.backend.sionna_bridge import sionna_phy
from tests import signals
from tests.harness import LayerContract, needs_sionna, tensorflow_only
from tests.signals import as_complex, as_iq, gaussian, numpy

SYMBOLS, CHANNEL = gaussian(3, 2, 12, seed=1), gaussian(3, 2, 6, 12, seed=2)


def heard(channel, sent):
    return np.einsum("bumn,bmn->bun", channel, sent)


def zero_forcing(symbols, channel):
    beams = np.linalg.pinv(channel.transpose(0, 3, 1, 2).astype(complex))
    gains = np.mean(np.sum(abs(beams) ** 2, axis=-1), axis=(1, 2)) ** -0.5
    return np.einsum("b,bnmu,bun->bmn", gains, beams, symbols)


@given(st.integers(1, 5), st.integers(0, 4))
def test_zero_forcing_is_the_pseudo_inverse_with_one_gain(users, spare):
    symbols, channel = gaussian(2, users, 3, seed=1), gaussian(2, users, users + spare, 3, seed=2)
    sent = numpy(knp.ZeroForcing()(symbols, channel))
    np.testing.assert_allclose(sent, zero_forcing(symbols, channel), atol=2e-4)


@tensorflow_only
@pytest.mark.parametrize("alpha", [None, 0.0, 0.7])
def test_linear_precoders_agree_with_sionna(alpha):
    mimo, matrices = sionna_phy().mimo, CHANNEL.transpose(0, 3, 1, 2)
    if alpha is None:
        ours, beams = knp.MaximumRatio((0.5, 0.5)), mimo.cbf_precoding_matrix(matrices)
    else:
        ours = (
            knp.RegularizedZeroForcing(alpha, (0.5, 0.5)) if alpha else knp.ZeroForcing((0.5, 0.5))
        )
        beams = mimo.rzf_precoding_matrix(matrices, alpha)
    expected = np.einsum("bnmu,bun->bmn", beams, SYMBOLS) * np.sqrt(6 / 2)
    np.testing.assert_allclose(numpy(ours(SYMBOLS, CHANNEL)), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("precoder", "most_error"),
    [(lambda: knp.NullSpaceClipping(2, 16), 1e-4), (lambda: knp.FITRA(1e-3, 200), 0.05)],
    ids=["clipping", "FITRA"],
)
def test_peak_reduction_lowers_the_peaks_where_no_user_hears_it(precoder, most_error):
    plain, sent = zero_forcing(SYMBOLS, CHANNEL), numpy(precoder()(SYMBOLS, CHANNEL))
    wanted = heard(CHANNEL, plain)
    assert np.std(heard(CHANNEL, sent) - wanted) < most_error * np.std(wanted)
    assert abs(signals.modulate(sent)).max() < 0.7 * abs(signals.modulate(plain)).max()


@pytest.mark.parametrize(
    "kind", [pytest.param(knp.LearnedPrecoder, marks=pytest.mark.backends), knp.OptimizedPrecoder]
)
def test_an_aware_precoder_delivers_its_gain_through_an_amplifier_with_am_pm(kind):
    amplifier = knp.ModifiedRAPPAmplifier(2, saturation=3, gain=10, a=-3, b=0.3, q1=2, q2=2)
    precoder = kind(8.0, 24 if kind is knp.LearnedPrecoder else 1000, amplifier=amplifier)
    plain = zero_forcing(SYMBOLS, CHANNEL)
    radiated = numpy(
        amplifier(signals.modulate(numpy(precoder(SYMBOLS, CHANNEL))).astype("complex64"))
    )
    got = heard(CHANNEL, radiated @ np.linalg.pinv(signals.modulate(np.eye(12))))
    wanted = heard(CHANNEL, plain) * 3 * 10 ** (-8 / 20)
    gain = np.vdot(wanted, got) / np.vdot(wanted, wanted)
    assert abs(gain) == pytest.approx(1, abs=0.03)
    assert np.std(got / gain - wanted) < 0.09 * np.std(wanted)
    unaided = numpy(
        amplifier((signals.modulate(plain) * 0.3 * 10 ** (-8 / 20)).astype("complex64"))
    )
    leakage, before = (signals.acpr_db(y.reshape(-1, 48), 12) for y in (radiated, unaided))
    assert leakage < before - 6


@pytest.mark.slow
def test_a_precoder_trains_and_saves_in_a_model_of_ones_own(tmp_path):
    symbols = keras.Input((2, 12, 2))
    response = knp.ArrayResponse(4, knp.RayleighTaps(2))(symbols)
    precoder = knp.LearnedPrecoder(7.0, passes=3)
    samples = knp.OFDMModulator()(precoder(symbols, knp.NoisyCSI(-80)(response)))
    radiated = knp.SignalPenalty(knp.ACPRLoss(target_db=-70))(knp.RAPPAmplifier()(samples))
    model = keras.Model(symbols, knp.ArrayChannel()(knp.OFDMDemodulator()(radiated), response))
    model.compile("adam", "mse")
    start, x = numpy(precoder.knots).copy(), as_iq(SYMBOLS).astype("float32")
    model.train_on_batch(x, x)
    assert 1e-4 < abs(numpy(precoder.knots) - start).max() < 0.01
    model.save(tmp_path / "model.keras")
    y = as_complex(keras.saving.load_model(tmp_path / "model.keras")(x))
    assert abs(np.vdot(y[0], SYMBOLS[0])) > 0.98 * np.linalg.norm(y[0]) * np.linalg.norm(SYMBOLS[0])


@pytest.mark.parametrize(
    ("symbols", "channel", "message"),
    [
        (SYMBOLS, CHANNEL.swapaxes(1, 2), r"\[..., streams, antennas, N\]"),
        (SYMBOLS[:2], CHANNEL, r"\[..., streams, antennas, N\]"),
        (SYMBOLS, CHANNEL[:, :, :1], "no more streams than the 1 antennas"),
        (SYMBOLS, CHANNEL[:, [0, 0]], "singular"),
        (SYMBOLS, 0 * CHANNEL, "singular"),
    ],
)
def test_what_cannot_be_precoded_names_the_cause(symbols, channel, message):
    with pytest.raises(ValueError, match=message):
        knp.ZeroForcing()(symbols, channel)


class TestAmplifierArray(LayerContract):
    def make(self):
        return knp.AmplifierArray([knp.RAPPAmplifier(1), knp.SalehAmplifier()])

    def example(self):
        return gaussian(6, 2, 24)


def test_each_antenna_has_its_own_amplifier():
    y = numpy(knp.AmplifierArray([knp.RAPPAmplifier(1), knp.RAPPAmplifier(3)])(SYMBOLS))
    expected = np.stack([signals.rapp(SYMBOLS[:, 0], 1), signals.rapp(SYMBOLS[:, 1], 3)], axis=1)
    np.testing.assert_allclose(y, expected, atol=1e-5)


def test_outdated_csi_keeps_the_line_of_sight_and_has_jakes_correlation():
    now, *others = (gaussian(100, 1000, seed=seed) for seed in (1, 2, 3))
    known = numpy(knp.OutdatedCSI(2e-3, 100)(now + 3, *(own + 3 for own in others))) - 3
    assert signals.power(known) == pytest.approx(1, abs=0.02)
    assert np.mean(known * now.conj()) == pytest.approx(0.6425, abs=0.01)  # J0(0.4 pi)


@needs_sionna
def test_cdl_leaves_the_array_around_each_users_angle():
    fading = knp.SionnaChannel("CDL-D", 30e-9, subcarrier_spacing=30e3)
    angles = np.array([-0.6, 0.3])
    response = numpy(knp.ArrayResponse(8, fading, angles)(np.ones((20, 2, 1), "complex64")))
    beams = np.exp(1j * np.pi * np.outer(np.sin(angles), range(8))) / 8
    powers = np.mean(abs(np.einsum("bumn,km->bukn", response, beams)) ** 2, axis=(0, 3))
    assert powers.diagonal().min() > 0.8
    assert powers[0, 1] < 0.1
