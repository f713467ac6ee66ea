import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot

from keras_noma_papr import Predistorter, captures, evaluation, plots
from keras_noma_papr.evaluation.alignment import Interpolated, find_faults
from tests import signals
from tests.signals import gaussian, numpy

SIZE = 2**14
FREQUENCY = np.fft.fftfreq(SIZE)


def filtered(x, response):
    return np.fft.ifft(np.fft.fft(x) * response)


def stimulus(seed=0):
    return 0.7 * filtered(gaussian(SIZE, seed=seed).astype(complex), abs(FREQUENCY) < 0.125)


def device(x, delay=0.0, memory=0.1):
    """A filter, a curve with AM/PM, and a cable. None of the fitted models has this form."""
    x = filtered(x, 1 + memory * np.sin(2 * np.pi * FREQUENCY))
    y = signals.rapp(x) * np.exp(0.2j * abs(x) ** 2)
    return 40j * filtered(y, np.exp(-2j * np.pi * FREQUENCY * delay))


@functools.cache
def fitted(model="generalized"):
    noise = 40 * 0.35 * 10 ** (-50 / 20) * gaussian(SIZE, seed=5)
    return captures.fit_amplifier(stimulus(), device(stimulus(), 37.3) + noise, 1e8, model)


@given(st.floats(-3000, 3000))
def test_delay_is_found_to_a_hundredth_of_a_sample(delay):
    recorded = Interpolated(device(stimulus(), delay, memory=0))
    assert find_faults(stimulus(), recorded, np.arange(8000)).delay == pytest.approx(
        delay, abs=0.01
    )


def test_fit_reaches_the_noise_and_predicts_a_new_signal():
    fit, x = fitted(), stimulus(seed=1)
    assert -50 < fit.report.nmse_db < -48.5
    assert fit.report.delay == pytest.approx(37.3, abs=0.02)
    assert captures.nmse_db(device(x, 37.3), fit.predict(x)) < -50
    assert fit.amplifier.saturation == 1
    assert fit.report.output_scale == pytest.approx(abs(device(stimulus())).max(), rel=0.03)


def test_simpler_models_fit_worse():
    table, polynomial = fitted("table"), fitted("memory_polynomial")
    assert fitted().report.nmse_db < polynomial.report.nmse_db < table.report.nmse_db < -25
    assert not table.amplifier.has_memory


@pytest.mark.parametrize("model", ["generalized", "memory_polynomial", "table"])
def test_overdrive_finds_neither_power_nor_a_clean_spectrum(model):
    x = 10 * signals.modulate(gaussian(20, 72))
    y = numpy(fitted(model).amplifier(x))
    assert abs(y).max() <= 1 + 1e-5
    assert signals.acpr_db(y, 72) == pytest.approx(signals.acpr_db(signals.rapp(x), 72), abs=1.5)


def test_held_out_samples_do_not_shape_the_model():
    x, y = stimulus(), device(stimulus())
    y[-2000:] *= 1.1
    fit = captures.fit_amplifier(x, y, 1e8)
    assert fit.report.nmse_db > -25
    assert captures.nmse_db(device(x), fit.predict(x)) < -50


@pytest.mark.parametrize("unit", [1e-6, 32767])
def test_units_do_not_matter_and_files_give_the_rate(tmp_path, unit):
    x = stimulus()
    captures.write(tmp_path / "x.sigmf", unit * x, 5e7)
    fit = captures.fit_amplifier(tmp_path / "x.sigmf", unit * device(x))
    assert fit.report.nmse_db < -50
    assert fit.amplifier.sample_rate == 5e7


def test_drive_levels_outside_the_recording_are_named():
    fit, x = fitted(), stimulus() / stimulus().std()
    own_db = fit.report.input_backoff_db
    assert fit.outside_recording(x, own_db) == ""
    assert fit.outside_recording(x, own_db + 8) == "mean -8.0 dB"
    share = np.mean(10 ** (6 / 20) * abs(x) > abs(x).max())
    assert fit.outside_recording(x, own_db - 6) == f"mean +6.0 dB, {share:.1%} above the peak"


def test_report_saves_and_plots(tmp_path):
    fitted().report.save(tmp_path / "fit.json")
    report = evaluation.load(tmp_path / "fit.json")
    assert repr(report) == repr(fitted().report)
    figure = plots.amplifier_fit(report).figure
    assert [len(ax.lines) for ax in figure.axes] == [2, 2, 3]
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("outputs", "rate", "cause"),
    [
        (stimulus()[:1999], 1e8, "from 2000.*16384 and 1999"),
        (stimulus() + 0.15 * gaussian(SIZE, seed=2), 1e8, "NMSE is -8.*too weak a feedback"),
        (np.where(np.arange(SIZE) == 9, np.nan, stimulus()), 1e8, "`outputs`.*NaN.*index 9"),
        (stimulus(seed=1), 1e8, "unrelated"),
        (np.full(SIZE, 1j), 1e8, "unrelated"),
        (stimulus().conj(), 1e8, "swapped"),
        (stimulus().real, 1e8, "complex"),
        (stimulus(), None, "`sample_rate`"),
        (captures.Recording(stimulus(), 2e8), 1e8, "`sample_rate`"),
    ],
)
def test_bad_captures_name_the_cause(outputs, rate, cause):
    with pytest.raises(ValueError, match=cause):
        captures.fit_amplifier(stimulus(), outputs, rate)


TIMES = np.arange(SIZE)
BURST = (TIMES > 0.3 * SIZE) & (TIMES < 0.8 * SIZE)


def with_clock_error(ppm):
    from scipy.signal import czt

    tones, step = np.fft.fftshift(np.fft.fft(device(stimulus()))), 1 / (1 + 1e-6 * ppm)
    return (
        czt(tones, w=np.exp(2j * np.pi * step / SIZE)) * np.exp(-1j * np.pi * step * TIMES) / SIZE
    )


@pytest.mark.parametrize(
    ("record", "field", "value"),
    [
        (lambda y: y * np.exp(2j * np.pi * 1e-5 * TIMES), "carrier_offset", 1e3),
        (lambda y: y * np.exp(2j * np.pi * 0.2 * TIMES) + 1, "carrier_offset", 2e7),
        (lambda y: y + 0.1 * y.std(), "dc_db", -20),
        (lambda y: y + 0.01j * y.conj(), "image_db", -40),
        (lambda y: with_clock_error(20), "clock_error_ppm", 20),
        (lambda y: np.tile(y, 3)[5000:-5000], "carrier_offset", 0),
    ],
    ids=["offset", "intermediate frequency", "DC", "image", "clock", "loop"],
)
def test_the_faults_of_a_bench_are_removed_and_reported(record, field, value):
    noise = 14e-3 * gaussian(3 * SIZE, seed=5)  # 60 dB below the signal
    y = record(device(stimulus()))
    report = captures.fit_amplifier(stimulus(), y + noise[: len(y)], 1e8).report
    assert report.nmse_db < -50
    assert getattr(report, field) == pytest.approx(value, rel=0.02)


def test_idle_time_changes_neither_the_fit_nor_its_back_off():
    x = stimulus() * BURST
    report = captures.fit_amplifier(x, device(x) + 0.044 * gaussian(SIZE, seed=5), 1e8).report
    assert report.nmse_db < -47
    assert report.idle_share == pytest.approx(0.5, abs=0.01)
    assert report.input_backoff_db == pytest.approx(fitted().report.input_backoff_db, abs=0.5)


def test_two_thousand_samples_are_enough():
    fit = captures.fit_amplifier(stimulus()[:2000], device(stimulus())[:2000], 1e8)
    assert fit.report.nmse_db < -45


@pytest.mark.parametrize("model", ["generalized", "table"])
def test_a_saved_fit_predicts_the_same(model, tmp_path):
    fitted(model).save(tmp_path / "fit.json")
    loaded = captures.load_fit(tmp_path / "fit.json")
    np.testing.assert_array_equal(loaded.predict(stimulus(1)), fitted(model).predict(stimulus(1)))


def test_a_predistorter_is_never_worse_than_none_and_more_iterations_never_hurt():
    x = 0.4 * stimulus() / stimulus().std()
    power = abs(x) ** 2  # the memory grows with it
    y = (x + power * (np.roll(x, 1) - x)) / (1 + power**1.5) ** (1 / 3) * np.exp(0.3j * power)
    amplifier = captures.fit_amplifier(x, y, 2e8).amplifier
    levels = amplifier.input_saturation * 10 ** (-np.array([[0], [6], [12]]) / 20)
    rows = (levels * x[:4096] / x.std()).astype("complex64")

    def distortions_db(sent):
        pairs = zip(rows, numpy(amplifier(sent)), strict=True)
        return [10 * np.log10(1 - abs(np.corrcoef(a, b)[0, 1]) ** 2) for a, b in pairs]

    found = [distortions_db(Predistorter(amplifier, n)(rows)) for n in (0, 3, 10)]
    found = np.array([distortions_db(rows), *found])
    assert np.diff(found, axis=0).max() < 0.02
    assert found[-1, 2] < found[0, 2] - 10
