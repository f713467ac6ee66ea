"""Measurements on recordings, and crest factor reduction, against SciPy and closed forms."""

import numpy as np
import pytest
from scipy.signal import periodogram, resample

import keras_noma_papr as knp
from keras_noma_papr import captures, evaluation, plots
from keras_noma_papr.standards import NRCarrier
from tests.signals import gaussian

RATE, SIZE = 100e6, 2**17
FREQUENCY = np.fft.fftfreq(SIZE, 1 / RATE)


def noise_on(*bands, seed=0):
    """A looping Gaussian signal of power 1 on each `(centre, width)`."""
    bins = np.random.default_rng(seed).normal(size=(SIZE, 2)) @ [1, 1j]
    x = np.fft.ifft(bins * sum(abs(FREQUENCY - centre) < width / 2 for centre, width in bands))
    return x / np.sqrt(np.mean(abs(x) ** 2))


def power_in(x, centre, width):
    frequency, density = periodogram(x, RATE, detrend=False, return_onesided=False)
    return density[abs(frequency - centre) < width / 2].sum() * RATE / len(x)


def test_the_power_of_gaussian_bursts_is_exponential_whatever_the_idle_time():
    found = evaluation.papr_ccdf(np.pad(gaussian(400_000), (0, 900_000)))
    assert found.at(1e-3) == pytest.approx(10 * np.log10(np.log(1e3)), abs=0.1)
    assert "samples" in plots.papr_ccdf(found).get_ylabel()


def test_the_acpr_is_that_of_the_worse_side():
    x = 0.5 * (noise_on((0, 18e6)) + 0.01 * noise_on((-20e6, 18e6), seed=1))
    found = evaluation.spectrum(captures.Recording(x, RATE), bandwidth=18e6, spacing=20e6)
    assert (found.acpr_db, found.output_backoff_db) == pytest.approx((-40, 6.02), abs=0.1)
    unknown = evaluation.spectrum(x, sample_rate=RATE)
    assert np.isnan(unknown.acpr_db)
    assert unknown.bandwidth == pytest.approx(0.99 * 18e6, rel=0.003)
    assert "MHz" in plots.spectrum(unknown).get_xlabel()


@pytest.mark.parametrize("ratio", [1, 0.77, 1.6])
def test_a_recording_at_any_rate_has_the_figures_of_its_link(ratio):
    carrier = NRCarrier(5e6, 15e3, "handset")
    link = knp.OFDMLink(num_subcarriers=300, input_backoff_db=5)
    expected, sent = evaluation.conformance(link, carrier), evaluation.stream(link, carrier)
    y = captures.apply(link.amplifier, sent.samples * 10 ** (-5 / 20)).samples
    y = resample(y, round(len(y) * ratio))
    recording = captures.Recording(3j * np.roll(y, 77), sent.sample_rate * ratio)
    found = evaluation.conformance(recording, carrier, reference=sent)
    np.testing.assert_allclose(found.aclr_db, expected.aclr_db, atol=0.25)
    assert found.mask_margin_db == pytest.approx(expected.mask_margin_db, abs=0.4)
    assert found.evm == pytest.approx(expected.evm, rel=0.04)


def test_the_evm_counts_the_error_in_the_band_alone():
    x = noise_on((0, 20e6))
    y = x + 0.03 * noise_on((0, 20e6), seed=1) + 0.1 * noise_on((30e6, 10e6), seed=2)
    offset = np.exp(2j * np.pi * 3e3 / RATE * np.arange(SIZE))
    assert evaluation.evm(5 * np.roll(y, 9) * offset, reference=x) == pytest.approx(0.03, rel=0.02)
    echoed = y + 0.2 * np.roll(y, 12)
    assert evaluation.evm(echoed, reference=x) > 0.15
    assert evaluation.evm(echoed, reference=x, equalize=True) == pytest.approx(0.03, rel=0.03)


def test_every_repetition_of_a_loop_counts_in_the_evm():
    x = noise_on((0, 20e6))[:12_000]
    errors = [0.2, 0.03, 0.1]
    played = [x + e * noise_on((0, 20e6), seed=n)[: len(x)] for n, e in enumerate(errors, 1)]
    y = np.concatenate([*played, noise_on((0, 20e6), seed=9)[:9000]])
    expected = np.sqrt(np.mean(np.square(errors)))
    assert evaluation.evm(y, reference=x) == pytest.approx(expected, rel=0.03)


def test_a_band_does_not_leak_into_a_neighbour_that_touches_it():
    x = noise_on((0, 20e6)) + 0.003 * noise_on((20e6, 20e6), seed=1)
    found = evaluation.spectrum(x, sample_rate=RATE, bandwidth=20e6)
    assert found.acpr_db == pytest.approx(20 * np.log10(0.003), abs=0.1)


@pytest.mark.parametrize("reduce", [captures.clip_and_filter, captures.cancel_peaks])
@pytest.mark.parametrize("carriers", [[(0, 20e6)], [(-12e6, 5e6), (8e6, 10e6)]])
def test_crest_factor_reduction_reaches_its_level_and_stays_on_the_carriers(reduce, carriers):
    x = noise_on(*carriers)
    y = reduce(x, 7, carriers, RATE).samples
    assert 10 * np.log10(np.max(abs(y) ** 2) / np.mean(abs(y) ** 2)) < 7.3
    on_carriers = sum(power_in(y, *own) for own in carriers)
    assert power_in(y, 0, 2 * RATE) - on_carriers < 1e-8
    assert np.mean(abs(y - x) ** 2) < 0.06**2  # clipping alone would give 2.2%
    np.testing.assert_array_equal(reduce(x, 20, carriers, RATE).samples, x)


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("sample_rate", lambda x: evaluation.spectrum(x)),
        ("bandwidth", lambda x: evaluation.spectrum(x, sample_rate=RATE, bandwidth=20)),
        ("carrier", lambda x: evaluation.conformance(x, NRCarrier(50e6), sample_rate=RATE)),
        ("guard band", lambda x: evaluation.conformance(x[:1200], NRCarrier(), sample_rate=RATE)),
        ("carriers", lambda x: captures.cancel_peaks(x, 7, 20, RATE)),
        ("its power", lambda x: captures.cancel_peaks(x, 7, [(30e6, 5e6)], RATE)),
        ("reference", lambda x: evaluation.evm(x)),
        ("carriers", lambda x: captures.cancel_peaks(x, 7, [(45e6, 20e6)], RATE)),
    ],
)
def test_bad_input_is_named(name, measure):
    with pytest.raises(ValueError, match=name):
        measure(noise_on((0, 20e6)))
