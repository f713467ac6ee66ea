"""Oversampling, prefix and band come from the arguments or from upstream, and are never guessed."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_noma_papr as knp
from keras_noma_papr import ACPR, PAPR, ACPRLoss, AWGNChannel, Framing, OFDMModulator, PAPRLoss
from tests import signals
from tests.harness import LayerContract, Subclassed
from tests.signals import as_complex, as_iq, gaussian, numpy, power

pytestmark = pytest.mark.backends

SILENCE = np.zeros((400, 72, 2), "float32")
STREAM = Framing(2, (3, 2, 2), fft_size=16, num_guard_carriers=(3, 4))


class TestStreamModulator(LayerContract):
    def make(self):
        return OFDMModulator(framing=STREAM)

    def example(self):
        return gaussian(6, 3, 16)


class TestStreamFilter(LayerContract):
    def make(self):
        return knp.BandPassFilter(framing=STREAM)

    def example(self):
        return gaussian(6, STREAM.num_samples)


def chain(*layers):
    return keras.Sequential([keras.Input((72, 2)), *layers])


def functional(*layers):
    x = inputs = keras.Input((72, 2))
    for layer in layers:
        x = layer(x)
    return keras.Model(inputs, x)


def nested(modulator, *layers):
    return chain(
        keras.Sequential([modulator]), keras.Sequential([keras.Sequential(layers[:-1])]), layers[-1]
    )


@pytest.mark.parametrize("build", [chain, functional, nested])
@pytest.mark.parametrize("framing", [Framing(4), Framing(8, 6), Framing(2, 9, 128, 72)])
def test_channels_and_the_demodulator_follow_the_modulator(build, framing, tmp_path):
    between = keras.layers.Dense(2), knp.BackOff(0)
    channel = knp.BroadcastChannel((15, 6))
    model = build(OFDMModulator(framing=framing), *between, channel, knp.OFDMDemodulator())
    model.save(tmp_path / "model.keras")
    for each in (model, keras.saving.load_model(tmp_path / "model.keras")):
        snr_db = -10 * np.log10(np.var(as_complex(each(SILENCE)), axis=(0, 2)))
        np.testing.assert_allclose(snr_db, (15, 6), atol=0.1)
    assert channel.oversampling == framing.oversampling


@pytest.mark.parametrize("build", [chain, functional, nested])
@pytest.mark.parametrize(
    "make",
    [
        lambda: AWGNChannel(10, oversampling=1),
        lambda: knp.BroadcastChannel((10, 5), 1),
        lambda: knp.OFDMDemodulator(2),
        lambda: knp.BandPassFilter(4, 4),
        lambda: knp.SignalPenalty(ACPRLoss(oversampling=3)),
        lambda: knp.SignalPenalty(PAPRLoss(cyclic_prefix=3)),
        lambda: AWGNChannel(10, framing=Framing(4, num_subcarriers=36)),
    ],
)
def test_a_value_that_disagrees_is_an_error(build, make):
    with pytest.raises(ValueError, match=r"agree with its signal|its modulator's arguments"):
        build(OFDMModulator(), make(), keras.layers.Identity())(SILENCE[:2])


def test_symbols_have_oversampling_1():
    sources = [
        [keras.Input((144,)), knp.QAMMapper(), keras.layers.Reshape((6, 12, 2))],
        [
            keras.Input((72, 2), dtype="int32"),
            knp.SuperpositionEncoder((1, 1)),
            knp.SubcarrierMapper(),
        ],
        [keras.Input((288, 2)), knp.OFDMDemodulator()],
    ]
    for layers in sources:
        keras.Sequential([*layers, channel := AWGNChannel(10)])
        assert channel.oversampling == 1
        with pytest.raises(ValueError, match="oversampling=4"):
            keras.Sequential([*layers, AWGNChannel(10, oversampling=4)])


def test_it_is_required_where_it_cannot_be_seen():
    x = as_iq(gaussian(2, 288))
    resampled = chain(OFDMModulator(), keras.layers.UpSampling1D(2), AWGNChannel(10))
    calls = [
        lambda: AWGNChannel(10)(x),
        lambda: knp.BroadcastChannel((10, 5))(x),
        lambda: ACPRLoss()(None, x),
        lambda: ACPR(),
        lambda: Subclassed(knp.SignalPenalty(ACPRLoss())).call(x),
        lambda: resampled(SILENCE),
        lambda: PAPRLoss(cyclic_prefix=6)(None, x),
        lambda: knp.evaluation.spectrum(lambda bits: x, num_bits=8),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="Expected `oversampling` in"):
            call()


def test_one_layer_cannot_serve_two_framings_of_one_length():
    chain(OFDMModulator(1), channel := AWGNChannel(10))
    with pytest.raises(ValueError, match="separate one for each"):
        keras.Sequential([keras.Input((18, 2)), OFDMModulator(4), channel])


def test_a_link_refuses_a_penalty_that_disagrees_and_replace_follows():
    with pytest.raises(ValueError, match="oversampling=4"):
        knp.OFDMLink(oversampling=8, penalties=[ACPRLoss(4)])
    link = knp.OFDMLink(num_subcarriers=12, penalties=[ACPRLoss()]).replace(oversampling=8)
    assert link.penalties[0].oversampling == 8


def test_acpr_at_oversampling_8_with_a_prefix():
    """Table II of Huleihel et al. at 3.7 dB of input back-off, which we measure as -26.19 dB."""
    layers = [knp.QAMMapper(), OFDMModulator(8, 6), knp.BackOff(3.7), knp.RAPPAmplifier()]
    model = keras.Sequential([keras.Input((144,)), *layers, knp.SignalPenalty(ACPRLoss())])
    model(signals.random_bits(3000, 144))
    assert float(model.losses[0]) - 45 == pytest.approx(-26.19, abs=0.1)
    assert knp.evaluation.spectrum(model).acpr_db == pytest.approx(-26.19, abs=0.1)
    transmitter = knp.OFDMLink(oversampling=8, cyclic_prefix=6).transmitter
    assert knp.evaluation.spectrum(transmitter, 100).acpr_db < -100
    amplified = keras.Sequential([keras.Input((144,)), transmitter, *layers[2:]])
    assert knp.evaluation.spectrum(amplified).acpr_db == pytest.approx(-26.19, abs=0.1)


@given(st.integers(0, 30), st.integers(0, 30), st.lists(st.integers(0, 5), min_size=1, max_size=3))
def test_a_stream_with_guard_carriers_matches_numpy(below, above, prefixes):
    size = below + 9 + above
    framing, grid = (
        Framing(3, prefixes, size, num_guard_carriers=(below, above)),
        gaussian(5, len(prefixes), size),
    )
    grid[..., :below] = grid[..., below + 9 :] = 0
    symbols = signals.modulate(grid, 3) * np.sqrt(size / 9)
    parts = [symbols[:, n, np.arange(-3 * prefix, 3 * size)] for n, prefix in enumerate(prefixes)]
    stream = OFDMModulator(framing=framing)(grid)
    np.testing.assert_allclose(numpy(stream), np.hstack(parts), atol=1e-4)
    np.testing.assert_allclose(numpy(knp.OFDMDemodulator(framing=framing)(stream)), grid, atol=1e-4)
    assert float(PAPRLoss(framing=framing)(None, stream)) == pytest.approx(
        signals.papr(symbols).mean(), rel=1e-4
    )

    spectrum = np.sum(abs(np.fft.fft(signals.rapp(symbols))) ** 2, axis=(0, 1))
    lower, main, upper = (spectrum[np.arange(9) + below - size // 2 + n].sum() for n in (-9, 0, 9))
    acpr_db = ACPR(framing=framing)(None, knp.RAPPAmplifier()(stream))
    assert float(acpr_db) == pytest.approx(10 * np.log10(max(lower, upper) / main), abs=1e-2)


def test_unused_bins_change_neither_power_nor_figures():
    x, wide = gaussian(200, 72), Framing(3, 9, fft_size=96, num_subcarriers=72)
    samples = OFDMModulator(framing=wide)(x)
    np.testing.assert_allclose(numpy(samples)[:, 27:], signals.modulate(x, 4), atol=1e-4)
    assert power(samples) == pytest.approx(1, rel=0.02)
    expected = 10 * np.log10(signals.papr(signals.modulate(x, 4)).mean())
    assert float(PAPR(framing=wide)(None, samples)) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ValueError, match="Give `num_subcarriers`"):
        OFDMModulator(framing=Framing(3, fft_size=96))(x)


def test_symbols_that_a_reshape_joins_are_still_measured_alone():
    layers = [OFDMModulator(4, 2), keras.layers.Reshape((-1, 2)), knp.SignalPenalty(PAPRLoss())]
    model, x = keras.Sequential([keras.Input((5, 12, 2)), *layers]), gaussian(8, 5, 12)
    model(as_iq(x))
    assert float(model.losses[0]) == pytest.approx(signals.papr(signals.modulate(x)).mean(), 1e-4)


def test_a_format_1_model_that_disagrees_opens_with_its_outputs():
    model = chain(OFDMModulator(), knp.BroadcastChannel((15, 6)), knp.OFDMDemodulator())
    config = keras.saving.serialize_keras_object(model)
    saved = config["config"]["layers"][2]["config"]
    saved["oversampling"] = 1
    del saved["seen_framings"], saved["framing"]
    for _ in range(2):  # and again once it has been saved anew
        with pytest.warns(UserWarning, match="keeps a wrong value"):
            model = keras.saving.deserialize_keras_object(config)
            snr_db = -10 * np.log10(np.var(as_complex(model(SILENCE)), axis=(0, 2)))
        np.testing.assert_allclose(snr_db, (21.02, 12.02), atol=0.1)
        config = keras.saving.serialize_keras_object(model)


@pytest.mark.parametrize("prefix", [2, (3, 2, 2)])
def test_a_prefix_that_nobody_mentioned_is_noticed(prefix):
    x = knp.RAPPAmplifier()(OFDMModulator(4, prefix)(gaussian(8, 3, 12)))
    for measure in (
        ACPRLoss(4),
        ACPR(4),
        PAPRLoss(),
        PAPR(),
        knp.ACLRLoss(knp.standards.NRCarrier(), oversampling=4),
    ):
        with pytest.raises(ValueError, match="has a cyclic prefix"):
            measure(None, x)
    with pytest.raises(ValueError, match="has a cyclic prefix"):
        knp.evaluation.spectrum(lambda _: x, 8, num_bits=2**14, oversampling=4)
    comb = signals.modulate(gaussian(8, 12) * (np.arange(12) % 3 == 0)).astype("complex64")
    assert float(PAPRLoss()(None, comb)) == pytest.approx(signals.papr(comb).mean(), rel=1e-4)


def test_a_demodulator_that_cannot_see_its_modulator_says_so():
    receiver = keras.Sequential([keras.Input((320, 2)), knp.OFDMDemodulator()])
    with pytest.raises(ValueError, match="its modulator's arguments"):
        chain(OFDMModulator(4, 8), receiver)(SILENCE)
    with pytest.raises(ValueError, match="changes the length"):
        chain(OFDMModulator(2, 8), keras.layers.Cropping1D((16, 0)), knp.OFDMDemodulator())
