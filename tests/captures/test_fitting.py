import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot

from keras_noma_papr import captures, evaluation, plots
from keras_noma_papr.captures.alignment import find_delay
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
    found = find_delay(stimulus(), device(stimulus(), delay, memory=0))
    assert found == pytest.approx(delay, abs=0.01)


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
        (stimulus()[:-1], 1e8, "one length.*16384 and 16383"),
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
