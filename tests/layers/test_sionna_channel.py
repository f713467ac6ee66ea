import sys
import types

import keras
import numpy as np
import pytest
from scipy.special import j0

from keras_noma_papr import OFDMDemodulator, OFDMModulator, SionnaChannel, ops
from keras_noma_papr.backend.sionna_bridge import drawing_from, sionna_phy
from keras_noma_papr.evaluation.running import borrowed
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.layers.channels.sionna_paths import MODELS
from tests.harness import LayerContract, needs_sionna, serve, tensorflow_only
from tests.signals import as_complex, gaussian, numpy, power

pytestmark = needs_sionna


def tdl(**options):
    return SionnaChannel("TDL-A", 300e-9, return_response=True, **options)


@keras.saving.register_keras_serializable("tests")
class Equalised(SignalLayer):
    """A channel and the inverse of its response: random inside, and repeatable outside."""

    def __init__(self, channel, **kwargs):
        super().__init__(**kwargs)
        self.channel = channel

    def call(self, signal):
        return ops.in_form_of(signal, ops.divide(*map(ops.to_iq, self.channel(signal))))


class TestNoise(LayerContract):
    is_portable_sionna = True

    def make(self):
        return SionnaChannel("AWGN", snr_db=120, oversampling=1)


class TestMultipath(LayerContract):
    def make(self):
        return Equalised(tdl(subcarrier_spacing=30e3))


@pytest.mark.parametrize("model", MODELS[1:])
def test_mean_power_is_one(model):
    spread = 300e-9 if len(model) == 5 else None
    channel = SionnaChannel(model, spread, subcarrier_spacing=2e6)
    assert power(channel(np.ones((800, 16), "complex64"))) == pytest.approx(1, abs=0.12)


def test_flat_fading_changes_every_sample_and_block_fading_every_row():
    ones = np.ones((50, 3, 40), "complex64")
    flat, block = (numpy(SionnaChannel(m)(ones)) for m in ("FlatFading", "RayleighBlockFading"))
    assert len(np.unique(flat)) == ones.size
    assert len(np.unique(block)) == 150 == len(np.unique(block[..., 0]))


@pytest.mark.parametrize("model", ["TDL-D", "CDL-B"])
def test_subcarriers_fade_as_in_sionna(model):
    channel = SionnaChannel(model, 300e-9, subcarrier_spacing=30e3)
    with borrowed(channel, 1):
        ours = channel(np.ones((4, 25), "complex64"))
    with borrowed(channel, 1), drawing_from(channel.seed_generator):
        paths = channel.paths.model(4, 1, 1.0)
    sionna = sionna_phy().channel
    theirs = sionna.cir_to_ofdm_channel(sionna.subcarrier_frequencies(25, 30e3), *paths)
    np.testing.assert_allclose(numpy(ours), numpy(theirs).reshape(4, 25), atol=1e-5)


@pytest.mark.parametrize(("model", "speed"), [("TDL-A", 0), ("TDL-A", 300), ("CDL-C", 300)])
def test_samples_fade_as_in_sionna(model, speed):
    x, rate = gaussian(3, 50), 2e6
    channel = SionnaChannel(model, 300e-9, sample_rate=rate, speed=speed, return_response=True)
    with borrowed(channel, 1):
        ours, taps = channel(x)
    assert channel(keras.Input((50,), dtype="complex64"))[1].shape[1:] == tuple(taps.shape[1:])
    length = taps.shape[-1]
    with borrowed(channel, 1), drawing_from(channel.seed_generator):
        paths = channel.paths.model(3, 50 + length - 1, rate)
    sionna = sionna_phy().channel
    their_taps = sionna.cir_to_time_channel(rate, *paths, -6, length - 7)
    theirs = sionna.ApplyTimeChannel(50, length)(x[:, None, None], their_taps)
    np.testing.assert_allclose(numpy(ours), numpy(theirs)[:, 0, 0, :50], atol=1e-4)
    their_taps = numpy(their_taps)[:, 0, 0, 0, 0, slice(50) if speed else 0]
    np.testing.assert_allclose(numpy(taps), their_taps, atol=1e-4)


def test_the_taps_equalise_an_ofdm_symbol():
    x = gaussian(4, 24)
    received, taps = tdl(sample_rate=24 * 2 * 30e3)(OFDMModulator(2, 9)(x))
    response = as_complex(ops.frequency_response(ops.to_iq(taps), 24, oversampling=2))
    np.testing.assert_allclose(numpy(OFDMDemodulator(2, 9)(received)), response * x, atol=1e-4)


def test_a_run_of_symbols_decorrelates_as_jakes_says():
    channel = tdl(subcarrier_spacing=30e3, symbol_duration=1e-3, speed=10)
    response = numpy(channel(np.ones((1500, 6, 2), "complex64"))[1])[..., 0]
    correlation = np.mean(response * response[:, :1].conj(), axis=0).real
    doppler = 10 * 3.5e9 / 299_792_458
    np.testing.assert_allclose(correlation, j0(2 * np.pi * doppler * 1e-3 * np.arange(6)), atol=0.1)


def test_noise_has_the_power_of_sionnas():
    zeros = np.zeros((200, 500), "complex64")
    channel = SionnaChannel("TDL-A30", subcarrier_spacing=30e3, snr_db=0)
    channel.snr_db = 7
    theirs = sionna_phy().channel.AWGN()(zeros, 10**-0.7)
    assert power(channel(zeros)) == pytest.approx(power(theirs), rel=0.02)


def test_fresh_on_every_call_and_repeatable_under_the_keras_seed():
    def two_calls():
        keras.utils.set_random_seed(3)
        channel = tdl(subcarrier_spacing=30e3)
        return np.array([numpy(channel(gaussian(2, 8))[1]) for _ in range(2)])

    first = two_calls()
    assert not np.isclose(first[0], first[1]).any()
    np.testing.assert_array_equal(first, two_calls())


def test_sionnas_own_stream_is_left_alone():
    phy = sionna_phy()
    phy.config.seed = 5
    expected = numpy(phy.mapping.BinarySource()([64]))
    phy.config.seed = 5
    tdl(subcarrier_spacing=30e3)(gaussian(2, 8))
    np.testing.assert_array_equal(numpy(phy.mapping.BinarySource()([64])), expected)


@tensorflow_only
@pytest.mark.parametrize(
    "options",
    [
        {"model": "FlatFading"},
        {"model": "CDL-A", "delay_spread": 1e-7, "sample_rate": 1e6, "speed": 3},
    ],
)
def test_exported_channels_keep_fading(options, tmp_path):
    ones = np.ones((3, 16), "complex64")
    LayerContract.sequential(SionnaChannel(**options), ones).export(tmp_path, verbose=False)
    first, second, single = serve(tmp_path, ones, ones, ones[:1])
    assert single.shape == (1, 16)
    assert not np.isclose(first, second).any()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("model", {"model": "TDL-F"}),
        ("delay_spread", {"model": "TDL-A"}),
        ("delay_spread", {"model": "TDL-A", "delay_spread": 100}),
        ("delay_spread", {"model": "TDL-A30", "delay_spread": 1e-7}),
        ("subcarrier_spacing", {"model": "TDL-A30"}),
        ("sample_rate", {"model": "TDL-A30", "sample_rate": 1e6, "subcarrier_spacing": 15e3}),
        ("sample_rate", {"model": "TDL-A30", "sample_rate": 1e15}),
        ("speed", {"model": "TDL-A30", "subcarrier_spacing": 15e3, "speed": 3}),
        ("snr_db", {"model": "AWGN"}),
        ("oversampling", {"model": "AWGN", "snr_db": 3}),
    ],
)
def test_errors_name_the_argument(name, options):
    with pytest.raises((TypeError, ValueError), match=f"`{name}`"):
        SionnaChannel(**options)(gaussian(2, 8))


@pytest.mark.parametrize("module", [None, types.SimpleNamespace(__version__="0.19.2")])
def test_a_missing_or_wrong_sionna_gives_the_install_line(module, monkeypatch):
    monkeypatch.setitem(sys.modules, "sionna", module)
    with pytest.raises(ImportError, match='pip install "sionna-no-rt>='):
        SionnaChannel("FlatFading")
