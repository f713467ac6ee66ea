import functools

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy.signal import welch

from keras_noma_papr import (
    ACLRLoss,
    ClipAndFilter,
    DFTSpread,
    MemoryPolynomialAmplifier,
    OFDMLink,
    PlainOFDM,
    evaluation,
    plots,
)
from keras_noma_papr.ops.stream import join, split
from keras_noma_papr.standards import NRCarrier
from tests import signals
from tests.signals import gaussian

BASE, HANDSET = NRCarrier(10e6, 30e3), NRCarrier(10e6, 30e3, "handset")


@functools.cache
def link(waveform=None, backoff_db=6.0, **options):
    return OFDMLink(waveform, BASE.num_subcarriers, input_backoff_db=backoff_db, **options)


@given(st.integers(0, 4), st.integers(0, 4))
def test_symbols_come_back_from_any_timing_that_avoids_the_fades(half, shift):
    sent, prefixes = gaussian(3, 12), [14, 12, 12]
    stream = join(sent, 32, prefixes, 2 * half)
    np.testing.assert_allclose(split(stream, 12, 32, prefixes, half + shift), sent, atol=1e-5)


def test_without_a_window_a_stream_is_symbols_end_to_end():
    sent = gaussian(3, 12)
    expected = signals.modulate(sent, 4, 2).ravel()
    np.testing.assert_allclose(join(sent, 48, [8] * 3, 0), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("carrier", "width", "beside"), [(BASE, 8.64e6, 9.36e6), (HANDSET, 9.375e6, 9.375e6)]
)
def test_aclr_and_spectrum_agree_with_welch(carrier, width, beside):
    result = evaluation.conformance(link(), carrier)
    sent = evaluation.stream(link(), carrier, 0.03, seed=1)
    y = signals.rapp(sent.samples * 10 ** (-6 / 20))
    f, psd = welch(y, sent.sample_rate, "hann", 8192, detrend=False, return_onesided=False)
    own = psd[abs(f) < width / 2].sum()
    adjacent = [psd[abs(f - centre) < beside / 2].sum() for centre in result.offset]
    np.testing.assert_allclose(result.aclr_db, 10 * np.log10(own / np.array(adjacent)), atol=0.25)
    assert result.output_backoff_db == pytest.approx(-10 * np.log10(signals.power(y)), abs=0.02)
    expected = 10 * np.log10(np.fft.fftshift(psd).reshape(512, -1).mean(1) * 8.64e6 / y.var())
    assert np.median(abs(result.psd_db - expected)) < 0.2


def test_the_window_is_what_lets_a_linear_amplifier_pass():
    plain, default, long = (
        evaluation.conformance(link(backoff_db=40), BASE, window=share, duration=0.005)
        for share in (0, None, 1)
    )
    assert plain.worst_aclr_db < 38 < 55 < default.worst_aclr_db < long.worst_aclr_db
    assert (plain.aclr_passes, default.aclr_passes) == (False, True)
    assert default.evm < 1e-4 < 1e-3 < long.evm


@pytest.mark.parametrize("waveform", [PlainOFDM(), ClipAndFilter(1, base=DFTSpread())])
def test_evm_on_the_stream_is_that_of_single_symbols(waveform):
    tested = link(waveform, bits_per_symbol=6)
    result = evaluation.conformance(tested, HANDSET)
    assert result.evm == pytest.approx(evaluation.evm(tested), rel=0.015)
    assert result.evm_passes is (result.evm <= 0.08)
    assert result.evm_passes is (waveform == PlainOFDM())


@pytest.mark.parametrize(
    ("waveform", "carrier"),
    [
        (DFTSpread(), BASE),
        (DFTSpread(centred=True), HANDSET),
        (DFTSpread(), NRCarrier(5e6, 30e3, "handset")),
    ],
)
def test_no_evm_verdict_without_a_standard_receiver(waveform, carrier):
    tested = OFDMLink(waveform, carrier.num_subcarriers)
    result = evaluation.conformance(tested, carrier, duration=0.001)
    assert result.evm_passes is None
    assert "not defined" in repr(result)


def test_search_ends_just_on_the_passing_side_and_leaves_the_link(tmp_path):
    result = evaluation.conformance(link(), BASE, aclr_db=45, duration=0.005)
    assert 45 <= result.worst_aclr_db < 45.03
    assert link().input_backoff_db == 6
    result.save(tmp_path / "result.json")
    loaded = evaluation.load(tmp_path / "result.json")
    assert repr(loaded) == repr(result)
    pyplot.close(plots.stream_spectrum(loaded).figure)


def test_comparison_ranks_waveforms_and_reports_a_limit_out_of_reach():
    links, quick = {"OFDM": link(), "spread": link(DFTSpread())}, {"progress": False}
    table = evaluation.compare_streams(links, BASE, duration=0.005, min_errors=500, **quick)
    np.testing.assert_allclose(table.peak_snr_db - table.output_backoff_db, 9.8, atol=0.2)
    assert table.peak_snr_db[0] - table.peak_snr_db[1] > 2
    table = evaluation.compare_streams({"OFDM": link()}, BASE, 120, duration=0.005, **quick)
    assert table.output_backoff_db[0] == table.peak_snr_db[0] == np.inf


def test_channels_beyond_an_amplifiers_rate_are_not_measured():
    def measure(rate):
        amplifier = MemoryPolynomialAmplifier([[1, 0, -0.2], [0.1, 0, 0]], rate, 1)
        tested = link(backoff_db=12, amplifier=amplifier, subcarrier_spacing=30e3)
        return evaluation.conformance(tested, BASE, duration=0.002)

    result = measure(40e6)
    assert np.isnan(result.aclr_db).tolist() == [True, False, False, True]
    assert result.evm < 0.02
    with pytest.raises(ValueError, match="narrower"):
        measure(27e6)


def test_a_link_must_fill_the_carrier():
    with pytest.raises(ValueError, match=r"num_subcarriers=612"):
        evaluation.conformance(link(), NRCarrier())


@pytest.mark.parametrize("carrier", [BASE, HANDSET])
@pytest.mark.parametrize(("backoff_db", "window"), [(4, None), (10, None), (40, None), (40, 0)])
def test_the_loss_predicts_the_streams_aclr(carrier, backoff_db, window):
    expected = evaluation.conformance(link(backoff_db=backoff_db), carrier, window=window)
    for count in (carrier.num_subcarriers, 72):
        symbols = np.exp(0.5j * np.pi * np.random.default_rng(0).integers(4, size=(1000, count)))
        y = signals.rapp(signals.modulate(symbols) * 10 ** (-backoff_db / 20))
        shortfall = float(ACLRLoss(carrier, 100, window, oversampling=4)(None, y))
        assert 100 - shortfall == pytest.approx(expected.worst_aclr_db, abs=0.3)


@pytest.mark.backends
def test_the_loss_trains_and_saves_inside_a_link(tmp_path):
    tested = OFDMLink(cyclic_prefix=4, penalties=[ACLRLoss(HANDSET, 40)])
    bits = tested.random_bits(64, seed=0)
    tested.save(tmp_path / "link.keras")
    loaded = keras.saving.load_model(tmp_path / "link.keras")
    assert (loaded.penalties[0].carrier, loaded.penalties[0].aclr_db) == (HANDSET, 40)
    assert loaded.evaluate(bits, bits, verbose=0)[0] == pytest.approx(13, abs=1)
    x = signals.as_iq(signals.rapp(signals.modulate(gaussian(8, 72))))

    def loss(x):
        return ACLRLoss(BASE, oversampling=4)(None, x)

    assert float(loss(x - 0.1 * signals.gradient(loss, x))) < float(loss(x)) - 0.5
