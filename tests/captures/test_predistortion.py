import functools

import keras
import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import firwin, lfilter

import keras_noma_papr as knp
from keras_noma_papr import captures, evaluation
from tests.harness import LayerContract
from tests.signals import as_iq, gaussian, numpy

RATE = 1e8
TERMS = [(0, 0, 0), (3, 3, 0), (0, 0, 2), (-1, 2, 1), (2, -3, 3)]
COEFFICIENTS = np.array([1, 0.1j, 0.2 - 0.1j, 0.05, -0.03j])


def polynomial():
    return knp.PolynomialPredistorter(TERMS, COEFFICIENTS, RATE, max_input=2)


class TestPolynomialPredistorter(LayerContract):
    def make(self):
        return polynomial()


class TestTablePredistorter(LayerContract):
    def make(self):
        return knp.TablePredistorter([1, 1.1j, 1.4], max_input=2, max_output=2.5)


def signal(seed, rms, size=6000):
    noise = np.random.default_rng(seed).normal(size=(size, 2)) @ [1, 1j]
    x = lfilter(firwin(101, 0.2), 1, noise)
    return rms * x / np.sqrt(np.mean(abs(x) ** 2))


def bench(x):
    """A filter, compression with AM/PM, and another filter, in NumPy alone."""
    v = x + 0.15j * np.roll(x, 1)
    y = v / (1 + abs(v) ** 4) ** 0.25 * np.exp(0.3j * abs(v) ** 2)
    return 20 * (y - 0.1 * np.roll(y, 2))


def nmse_db(x, y):
    return 10 * np.log10(1 / abs(np.corrcoef(x, y)[0, 1]) ** 2 - 1)


@functools.cache
def fitted():
    return captures.fit_predistorter(bench, signal(0, 0.25), RATE, num_coefficients=30)


def test_a_polynomial_linearises_a_bench_for_another_signal():
    x = signal(1, 0.23)
    plain_db = nmse_db(x, bench(x))
    assert fitted().report.plain_nmse_db == pytest.approx(plain_db, abs=1)
    assert nmse_db(x, bench(captures.apply(fitted().predistorter, x).samples)) < plain_db - 25


def test_a_predistorter_from_a_capture_works_on_the_bench_itself():
    x = signal(0, 0.3)
    fit = captures.fit_predistorter(captures.fit_amplifier(x, bench(x), RATE), 0.8 * x)
    y = bench(captures.apply(fit.predistorter, x := signal(1, 0.22)).samples)
    assert evaluation.evm(y, reference=x) < evaluation.evm(bench(x), reference=x) / 6


@pytest.mark.parametrize("model", ["table", "memory_polynomial"])
@pytest.mark.parametrize("rms", [0.01, 0.3, 3])
def test_it_is_never_worse_than_none(model, rms):
    x, amplifier = signal(0, rms, 2500), knp.SalehAmplifier()
    fit = captures.fit_predistorter(amplifier, x, RATE, model, 16)
    y = numpy(amplifier(captures.apply(fit.predistorter, x).samples.astype("complex64")))
    assert nmse_db(x, y) < nmse_db(x, numpy(amplifier(x.astype("complex64")))) - 3


def test_a_predistorter_that_cannot_help_changes_nothing():
    x = signal(0, 0.3)
    fit = captures.fit_predistorter(lambda x: x, x, model="table")
    np.testing.assert_allclose(captures.apply(fit.predistorter, x).samples, x, atol=1e-6)


def test_a_gain_is_delivered_or_refused():
    x, amplifier = signal(0, 0.025), knp.RAPPAmplifier(3)
    fit = captures.fit_predistorter(amplifier, x, model="table", gain=2)
    assert fit.report.power_change_db == pytest.approx(6.02, abs=0.01)
    with pytest.raises(ValueError, match="gain"):
        captures.fit_predistorter(amplifier, x, model="table", gain=100)


@pytest.mark.parametrize("delay", [1, -40, 2.5])
def test_a_bench_may_be_late_and_have_a_new_phase_each_time(delay):
    random, x = np.random.default_rng(0), signal(0, 0.25)
    later = np.exp(-2j * np.pi * np.fft.fftfreq(len(x)) * delay)

    def rapp(u):
        return u / (1 + abs(u) ** 4) ** 0.25

    def unsteady(u):
        return np.fft.ifft(np.fft.fft(rapp(u)) * later) * np.exp(1j * random.uniform(0, 7))

    fit = captures.fit_predistorter(unsteady, x, RATE, num_coefficients=10)
    assert nmse_db(x, rapp(captures.apply(fit.predistorter, x).samples)) < -60


def test_the_report_is_that_of_the_rounded_coefficients():
    x = signal(0, 0.25)
    fit = captures.fit_predistorter(bench, x, RATE, num_coefficients=30, bits=6)
    reached_db = nmse_db(x, bench(captures.apply(fit.predistorter, x).samples))
    assert fit.report.nmse_db == pytest.approx(reached_db, abs=0.5)
    assert reached_db > fitted().report.nmse_db + 5


def test_a_cascade_keeps_the_long_memory_of_its_amplifier():
    x = signal(0, 0.1)
    terms = [(0, 0, 0), (100, 100, 0)]
    amplifier = knp.GeneralizedMemoryPolynomialAmplifier(terms, [1, 0.3], RATE, max_input=1)
    cascade = knp.PredistortedAmplifier(amplifier, knp.TablePredistorter([1, 1], 1))
    expected = x + 0.3 * np.roll(x, 100)
    np.testing.assert_allclose(captures.apply(cascade, x).samples, expected, atol=1e-5)


@given(st.lists(st.integers(0, 40), min_size=1, max_size=4))
def test_a_stream_in_any_blocks_follows_the_formula(sizes):
    x = 0.3 * gaussian(sum(sizes))
    v, now = np.pad(x / 2, 3), np.arange(3, 3 + len(x))
    pairs = zip(TERMS, COEFFICIENTS, strict=True)
    expected = 2 * sum(c * v[now - d] * abs(v[now - e]) ** k for (d, e, k), c in pairs)
    blocks = polynomial().stream(np.split(x, np.cumsum(sizes)[:-1]))
    np.testing.assert_allclose(np.concatenate(list(blocks)), expected, atol=2e-6)


def test_a_long_signal_is_run_in_pieces_without_seams():
    x = 0.3 * gaussian(70_000)
    whole = numpy(polynomial()(x))
    np.testing.assert_allclose(captures.apply(polynomial(), x).samples, whole, atol=1e-5)


def test_the_saved_integers_are_the_predistorter(tmp_path):
    fitted().coefficients(bits=14).save(tmp_path / "dpd.csv")
    table, x = pandas.read_csv(tmp_path / "dpd.csv"), signal(0, 0.25)
    assert 2**12 <= abs(table[["i", "q"]]).max().max() < 2**13
    v = x / table.max_input[0]
    sent = table.max_input[0] * sum(
        (row.i + 1j * row.q)
        / 2**row.fraction_bits
        * np.roll(v, row.delay)
        * abs(np.roll(v, row.envelope_delay)) ** row.power
        for row in table.itertuples()
    )
    rounded = captures.apply(fitted().predistorter.quantized(14), x).samples
    assert nmse_db(rounded, sent) < -55
    assert nmse_db(x, bench(sent)) < -50


@pytest.mark.parametrize("kind", ["table", "stock"])
def test_any_layer_trains_as_a_predistorter_and_is_saved_with_a_link(kind, tmp_path):
    if kind == "table":
        layer = knp.TablePredistorter(np.ones(8), max_input=1)
    else:
        layer = keras.Sequential(
            [keras.layers.Conv1D(8, 1, activation="tanh"), keras.layers.Dense(2)]
        )
    amplifier = knp.PredistortedAmplifier(knp.RAPPAmplifier(1), layer)
    x = as_iq(signal(0, 0.25, 6400).reshape(200, 32))
    model = keras.Sequential([keras.Input((32, 2)), amplifier])
    model.compile(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.05, 400)), "mse")
    model.fit(x, x, batch_size=8, epochs=16, verbose=0)
    assert model.evaluate(x, x, verbose=0) < 0.8 * np.mean((numpy(amplifier.amplifier(x)) - x) ** 2)

    link = knp.OFDMLink(num_subcarriers=12, amplifier=amplifier)
    link.replace(snr_db=20).save(tmp_path / "link.keras")
    loaded = keras.saving.load_model(tmp_path / "link.keras")
    assert loaded.trainable_weights
    np.testing.assert_allclose(numpy(loaded.amplifier(x)), numpy(amplifier(x)), atol=1e-6)
    assert evaluation.evm(loaded, 100) < 0.2


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("sample_rate", (bench, signal(0, 0.2))),
        ("copy", (lambda x: signal(1, 0.2), signal(0, 0.2), RATE)),
        ("scale", (knp.SalehAmplifier(), signal(0, 3000), RATE)),
        ("length", (lambda x: x[1:], signal(0, 0.2), RATE)),
        ("samples", (bench, signal(0, 0.2, 500), RATE)),
    ],
)
def test_bad_input_is_named(name, arguments):
    with pytest.raises(ValueError, match=name):
        captures.fit_predistorter(*arguments)
