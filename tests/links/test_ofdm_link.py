import keras
import numpy as np
import pytest

from keras_noma_papr import (
    ACPRLoss,
    ClipAndFilter,
    ConvolutionalAutoencoder,
    GradualLossScheduler,
    OFDMLink,
    PAPRLoss,
    RandomBits,
    RAPPAmplifier,
    SymbolMSELoss,
    evaluation,
)
from tests import signals
from tests.signals import as_complex, numpy


def learned_link(**options):
    penalties = [PAPRLoss(0.05), ACPRLoss(weight=0.01)]
    return OFDMLink(ConvolutionalAutoencoder(), 12, penalties=penalties, **options)


def test_default_is_plain_ofdm_on_the_papers_link():
    link = OFDMLink()
    bits = link.random_bits(4, seed=0)
    symbols = as_complex((1 - 2.0 * bits.reshape(4, 72, 2)) / np.sqrt(2))
    np.testing.assert_allclose(
        as_complex(link.transmitter(bits)), signals.modulate(symbols), atol=1e-5
    )
    assert (link.input_backoff_db, link.rate, link.needs) == (3.7, 2, ())


@pytest.mark.parametrize("prefix", [0, 6])
def test_halves_around_a_numpy_amplifier_give_the_links_error_rate(prefix):
    amplifier = RAPPAmplifier(3, saturation=2, gain=10)
    link = OFDMLink(ClipAndFilter(5), 35, 4, 3, prefix, amplifier, input_backoff_db=6, snr_db=16)
    bits = link.random_bits(20_000, seed=1)  # 13,000 errors, so the rates differ by about 1.3%
    x = as_complex(link.transmitter(bits))
    assert signals.power(x) == pytest.approx(1, rel=0.005)
    y = signals.rapp(x * 0.2 * 10 ** (-6 / 20), 3, saturation=2, gain=10)
    y += signals.gaussian(*y.shape) * np.sqrt(3 * 10**-1.6)
    ber = np.mean((numpy(link.receiver(y)) > 0) != bits)
    assert ber == pytest.approx(np.mean((numpy(link(bits)) > 0) != bits), rel=0.05)
    assert 1e-3 < ber < 2e-2


def test_logits_are_calibrated_under_distortion():
    link = OFDMLink(ClipAndFilter(), bits_per_symbol=4, input_backoff_db=2, snr_db=20)
    bits = link.random_bits(1000, seed=0)
    logits = numpy(link(bits))
    predicted = np.mean(1 / (1 + np.exp(np.abs(logits))))
    assert predicted == pytest.approx(np.mean((logits > 0) != bits), rel=0.05)


def test_setting_the_back_off_recalibrates_a_compiled_link():
    link = OFDMLink(num_subcarriers=16, bits_per_symbol=6, input_backoff_db=0, snr_db=80)
    bits = link.random_bits(64, seed=0)
    assert np.any((link.predict_on_batch(bits) > 0) != bits)
    link.input_backoff_db = 20
    np.testing.assert_array_equal(link.predict_on_batch(bits) > 0, bits)


def test_penalties_take_the_links_framing_and_their_own_signals():
    penalties = [PAPRLoss(0.5), ACPRLoss(weight=2), SymbolMSELoss(3)]
    link = OFDMLink(None, 16, 2, 5, 3, snr_db=200, penalties=penalties)
    bits = link.random_bits(2000, seed=0)
    x = as_complex(link.transmitter(bits))[:, 15:]
    acpr_db = signals.acpr_db(signals.rapp(x * 10 ** (-3.7 / 20)), 16)
    expected = [0.5 * signals.papr(x).mean(), 2 * (acpr_db + 45), 3 * evaluation.evm(link) ** 2 / 2]
    link(bits)
    np.testing.assert_allclose([float(loss) for loss in link.losses], expected, rtol=0.04)


@pytest.mark.slow
def test_trains_calibrates_and_survives_saving_and_replacing(tmp_path):
    link = learned_link()
    bits = link.random_bits(2000, seed=0)
    before = signals.papr(as_complex(link.transmitter(bits))).mean()
    link.compile(keras.optimizers.AdamW(0.01))
    link.fit(RandomBits(link, 32, 50), epochs=3, callbacks=[GradualLossScheduler(1)], verbose=0)
    x = as_complex(link.transmitter(bits))
    assert signals.papr(x).mean() < 0.8 * before
    assert signals.power(x) == pytest.approx(1, rel=0.01)

    link.save(tmp_path / "link.keras")
    loaded = keras.saving.load_model(tmp_path / "link.keras")
    assert int(loaded.optimizer.iterations) == 150
    for copy in (loaded, link.replace()):
        np.testing.assert_allclose(as_complex(copy.transmitter(bits[:1])), x[:1], atol=1e-4)
        np.testing.assert_allclose(
            numpy(copy.receiver(x[:1])), numpy(link.receiver(x))[:1], 0.01, 0.01
        )
    with pytest.raises(ValueError, match="num_subcarriers"):
        link.replace(num_subcarriers=13)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"waveform": ClipAndFilter}, "instance of a Waveform"),
        ({"num_subcarriers": 10**6}, "from 1 to 65536"),
        ({"bits_per_symbol": 5}, "bits_per_symbol=5"),
        ({"cyclic_prefix": 73}, "cyclic_prefix=73"),
        ({"amplifier": keras.layers.ReLU()}, "an Amplifier"),
        ({"input_backoff_db": float("nan")}, "input_backoff_db"),
        ({"penalties": PAPRLoss()}, "a list of losses"),
        ({"penalties": [ACPRLoss()], "oversampling": 2}, "oversampling=2"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        OFDMLink(**options)


def test_wrong_shapes():
    link = OFDMLink()
    with pytest.raises(ValueError, match=r"\[batch, 144\]"):
        link(np.zeros((2, 72)))
    with pytest.raises(ValueError, match="288 samples"):
        link.receiver(np.zeros((2, 72), "complex64"))


def test_snr_back_off_and_loss_weights_change_without_a_retrace():
    traces = []

    class Counted(RAPPAmplifier):
        def amplify(self, x):
            traces.append(x.shape[0] in (None, 8))  # not the calibration's eager call
            return super().amplify(x)

    link = OFDMLink(num_subcarriers=8, amplifier=Counted(), penalties=[PAPRLoss(0.0)])
    bits = link.random_bits(8, seed=0)
    first, count = link.test_on_batch(bits, bits)[0], sum(traces)
    link.snr_db, link.input_backoff_db, link.penalties[0].weight = 60, 20, 10
    link.reset_metrics()
    assert link.test_on_batch(bits, bits)[0] > first + 10
    assert sum(traces) == count
