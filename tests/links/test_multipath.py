import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from keras_noma_papr import OFDMLink, SionnaChannel, evaluation
from keras_noma_papr.transmitters.pilots import pilots_of
from keras_noma_papr.waveforms.grid import Grid
from tests.harness import needs_sionna
from tests.signals import as_complex, as_iq, gaussian, numpy


def over_tdl(waveform=None, **options):
    defaults = {"num_subcarriers": 24, "cyclic_prefix": 3, "subcarrier_spacing": 30e3}
    return OFDMLink(waveform, **{"fading": SionnaChannel("TDL-C300")} | defaults | options)


@needs_sionna
def test_qpsk_matches_the_rayleigh_formula_and_pilots_cost_a_little():
    link = over_tdl(input_backoff_db=30)
    snr = 10 ** (np.array([5, 15]) / 10) / 2
    perfect = evaluation.error_rates(link, [35, 45], 8000, progress=False)
    np.testing.assert_allclose(perfect.ber, (1 - np.sqrt(snr / (1 + snr))) / 2, rtol=0.08)
    assert perfect.needs == ("channel_response", "noise_power")
    again = evaluation.error_rates(link, [35, 45], 8000, progress=False)
    np.testing.assert_array_equal(again.bit_errors, perfect.bit_errors)

    estimating = link.replace(channel_knowledge="pilots", pilot_period=10)
    pilots = evaluation.error_rates(estimating, [35, 45], 8000, progress=False)
    assert pilots.needs == ("noise_power", "pilots")
    assert np.all((pilots.ber > 1.03 * perfect.ber) & (pilots.ber < 1.4 * perfect.ber))
    assert link.replace(subcarrier_spacing=15e3).fading.subcarrier_spacing == 15e3
    assert link.rate == pytest.approx(48 / 27)
    assert estimating.rate == pytest.approx(0.9 * 48 / 27)


@needs_sionna
@pytest.mark.parametrize("knowledge", ["perfect", "pilots"])
@pytest.mark.parametrize(
    "waveform",
    [
        knp.ClipAndFilter(),
        knp.DFTSpread(taper=0.4),
        knp.SelectedMapping(4),
        knp.PartialTransmitSequences(2),
        knp.ToneReservation(4, passes=1),
        knp.ConvolutionalAutoencoder(),
        knp.LearnedWaveform(8, 1, 8, 1),
    ],
    ids=lambda waveform: type(waveform).__name__,
)
def test_every_waveform_is_equalised(waveform, knowledge):
    link = over_tdl(waveform, channel_knowledge=knowledge, input_backoff_db=8, snr_db=60)
    bits = link.random_bits(100, seed=0)
    assert np.mean((numpy(link(bits)) > 0) != bits) < 0.01


@needs_sionna
@pytest.mark.parametrize("knowledge", ["perfect", "pilots"])
def test_the_halves_work_across_real_echoes(knowledge):
    link = over_tdl(bits_per_symbol=4, channel_knowledge=knowledge, input_backoff_db=12, snr_db=50)
    taps = np.zeros(13, complex)
    taps[[0, 5, 12]] = 0.6j, -0.3, 0.2  # the last echo just fits the prefix of 3 * 4 samples

    def received(samples):
        rows = as_complex(link.amplify(samples))
        return as_iq(np.array([np.convolve(row, taps)[: len(row)] for row in rows]))

    bits = link.random_bits(20, seed=0)
    samples = received(link.transmitter(bits))
    known = {"pilots": received(link.pilot())}
    if knowledge == "perfect":
        known = {"channel_response": as_iq(np.fft.fft(taps, 96)[None, np.arange(24) - 12])}
    np.testing.assert_array_equal(numpy(link.receiver(samples, **known)) > 0, bits)
    with pytest.raises(ValueError, match=next(iter(known))):
        link.receiver(samples)


@pytest.mark.parametrize(("count", "prefix"), [(72, 6), (25, 0), (12, 5)])
def test_the_estimate_is_the_wiener_filters(count, prefix):
    lags = np.subtract.outer(np.arange(count), np.arange(count)) * prefix / count
    covariance = np.exp(-1j * np.pi * lags) * np.sinc(lags)
    wiener = covariance @ np.linalg.inv(covariance + 0.1 * np.eye(count))
    rough = gaussian(3, count)
    grid = Grid(count, cyclic_prefix=prefix)
    estimator = knp.LMMSE().interpolator(grid, pilots_of(knp.PlainOFDM(), grid))
    response, error_power = estimator(as_iq(rough)[:, None], 0.1)
    np.testing.assert_allclose(as_complex(response)[:, 0], rough @ wiener.T, atol=1e-4)
    np.testing.assert_allclose(numpy(error_power)[0], 0.1 * np.diag(wiener).real, rtol=1e-3)


@needs_sionna
@pytest.mark.slow
def test_trains_saves_and_reloads(tmp_path):
    link = over_tdl(knp.DenseAutoencoder(), channel_knowledge="pilots", snr_db=30)
    link.compile(jit_compile=False)
    before = link.get_weights()
    history = link.fit(knp.RandomBits(link, 8, 3), verbose=0)
    assert np.isfinite(history.history["loss"]).all()
    assert any((a != b).any() for a, b in zip(before, link.get_weights(), strict=True))
    link.save(tmp_path / "link.keras")
    loaded = keras.saving.load_model(tmp_path / "link.keras")
    assert (loaded.fading.model, loaded.needs, loaded.rate) == ("TDL-C300", link.needs, link.rate)
    samples, pilots = gaussian(2, 108), gaussian(2, 108, seed=1)
    expected = numpy(link.receiver(samples, pilots=pilots))
    np.testing.assert_allclose(numpy(loaded.receiver(samples, pilots=pilots)), expected, rtol=1e-5)


@needs_sionna
@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("`cyclic_prefix` to be at least 2", {"cyclic_prefix": 1}),
        ("`subcarrier_spacing`", {"subcarrier_spacing": None}),
        ("`fading`", {"fading": "TDL-A"}),
        ("`channel_knowledge`", {"channel_knowledge": "noisy"}),
        ("`channel_knowledge`", {"channel_knowledge": "pilots", "fading": None}),
    ],
)
def test_errors_name_the_argument(message, options):
    with pytest.raises((TypeError, ValueError), match=message):
        over_tdl(**options)
