import keras
import numpy as np
import pytest

from keras_noma_papr import (
    BackOff,
    DFTSpread,
    OFDMLink,
    OFDMModulator,
    PlainOFDM,
    QAMMapper,
    RAPPAmplifier,
    evaluation,
)
from tests import signals
from tests.signals import as_complex


def test_papr_at_the_nyquist_rate_matches_the_closed_form():
    result = evaluation.papr_ccdf(OFDMLink(None, 256, oversampling=1), 20_000)
    for share in (0.5, 0.01):  # P(PAPR > x) = 1 - (1 - exp(-x))**N for Gaussian samples
        expected = 10 * np.log10(-np.log(1 - (1 - share) ** (1 / 256)))
        assert result.at(share) == pytest.approx(expected, abs=0.1)
    with pytest.raises(ValueError, match="larger `num_examples`"):
        result.at(1e-6)


@pytest.mark.parametrize(("count", "oversampling", "prefix"), [(72, 4, 0), (15, 3, 2)])
def test_spectrum_and_evm_match_numpy(count, oversampling, prefix):
    amplifier = RAPPAmplifier(saturation=3)
    link = OFDMLink(None, count, 2, oversampling, prefix, amplifier, input_backoff_db=2)
    x = as_complex(link.transmitter(link.random_bits(8000, seed=5)))[:, oversampling * prefix :]
    y = signals.rapp(3 * x * 10**-0.1, saturation=3)
    result = evaluation.spectrum(link)
    assert result.acpr_db == pytest.approx(signals.acpr_db(y, count), abs=0.1)
    assert result.output_backoff_db == pytest.approx(10 * np.log10(9 / signals.power(y)), abs=0.01)
    assert np.sum(10 ** (result.psd_db / 10)) / count == pytest.approx(signals.power(y), rel=0.01)
    band = np.arange(count) - count // 2
    sent, received = np.fft.fft(x)[:, band], np.fft.fft(y)[:, band]
    error = received * np.vdot(sent, sent) / np.vdot(sent, received) - sent
    assert evaluation.evm(link) == pytest.approx(
        np.sqrt(signals.power(error) / signals.power(sent)), rel=0.02
    )


def test_own_model_needs_the_same_back_off_as_a_link():
    back_off = BackOff(1)
    layers = [QAMMapper(), OFDMModulator(), back_off, RAPPAmplifier()]
    model = keras.Sequential([keras.Input((144,)), *layers])
    found = evaluation.backoff_for_acpr(model, -30)
    assert back_off.db == 1
    assert evaluation.spectrum(OFDMLink(input_backoff_db=found)).acpr_db == pytest.approx(
        -30, abs=0.01
    )
    assert evaluation.backoff_for_acpr(model, -200) == np.inf


def test_comparison_at_equal_acpr_matches_an_independent_simulation():
    table = evaluation.compare({"plain": PlainOFDM(), "spread": DFTSpread()}, -45, progress=False)
    np.testing.assert_allclose(table.acpr_db, -45, atol=0.01)
    np.testing.assert_allclose(table.output_backoff_db, [10.8, 8.5], atol=0.15)
    np.testing.assert_allclose(table.peak_snr_db, [20.6, 18.3], atol=0.15)


def test_total_degradation_is_the_back_off_when_linear_and_infinite_at_a_floor():
    link = OFDMLink(bits_per_symbol=4, amplifier=RAPPAmplifier(saturation=2))
    sweep = evaluation.backoff_sweep(link, [-5, 20], progress=False)
    np.testing.assert_allclose(sweep.total_degradation_db, [np.inf, 20], atol=0.1)
    assert link.input_backoff_db == 3.7
    assert sweep.table()["input_backoff_db"].tolist() == [-5, 20]


def test_wrong_arguments():
    link = OFDMLink(num_subcarriers=8, oversampling=2)
    with pytest.raises(ValueError, match="`oversampling` of 3"):
        evaluation.backoff_for_acpr(link, -30)
    with pytest.raises(ValueError, match="negative"):
        evaluation.backoff_for_acpr(link, 45)
    with pytest.raises(TypeError, match="a dict of links"):
        evaluation.compare([link])
