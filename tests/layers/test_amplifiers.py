import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_noma_papr import (
    GeneralizedMemoryPolynomialAmplifier,
    LookUpTableAmplifier,
    MemoryPolynomialAmplifier,
    ModifiedRAPPAmplifier,
    OFDMLink,
    PredistortedAmplifier,
    Predistorter,
    RAPPAmplifier,
    SalehAmplifier,
    evaluation,
)
from tests import signals
from tests.harness import LayerContract
from tests.signals import as_complex, gaussian, gradient, numpy

TERMS = [(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 2), (1, 1, 2), (0, 2, 1), (-1, 1, 2)]
COEFFICIENTS = [2, 0.1j, -0.05, -0.3 + 0.1j, 0.02, 0.02j, -0.02]


def generalized(**options):
    return GeneralizedMemoryPolynomialAmplifier(TERMS, COEFFICIENTS, 1e8, 1.2, **options)


def polynomial():
    table = [[0.05, 0, 0], [1, 0, -0.2 + 0.05j], [0.1j, 0, 0.02]]
    return MemoryPolynomialAmplifier(table, 1e8, 1.0, first_delay=-1)


def table():
    inputs = np.linspace(0, 3, 40)
    return LookUpTableAmplifier(inputs, signals.rapp(inputs) * np.exp(0.1j * inputs**2))


EVERY = [RAPPAmplifier, ModifiedRAPPAmplifier, SalehAmplifier, table, polynomial, generalized]


class TestModifiedRapp(LayerContract):
    make = staticmethod(ModifiedRAPPAmplifier)


class TestSaleh(LayerContract):
    make = staticmethod(SalehAmplifier)


class TestLookUpTable(LayerContract):
    make = staticmethod(table)


class TestMemoryPolynomial(LayerContract):
    make = staticmethod(polynomial)


class TestGeneralized(LayerContract):
    def make(self):
        return generalized(max_output=1.8)


class TestPredistorter(LayerContract):
    def make(self):
        return Predistorter(SalehAmplifier())


class TestPredistorted(LayerContract):
    def make(self):
        return PredistortedAmplifier(polynomial(), Predistorter(polynomial(), iterations=1))


def test_modified_rapp_is_the_802_11ad_cmos_amplifier():
    x = gaussian(200) * np.logspace(-3, 1, 200, dtype="float32")
    degrees = 2560 * abs(x) ** 2.4 / (1 + (abs(x) / 0.114) ** 2.3)
    expected = signals.rapp(x, 0.81, 0.58, 4.65) * np.exp(1j * np.radians(degrees))
    np.testing.assert_allclose(numpy(ModifiedRAPPAmplifier()(x)), expected, rtol=1e-5)


def test_saleh_peaks_at_1_00576_for_0_93182_with_phase_0_39035():
    below, peak, above = numpy(SalehAmplifier()(np.array([0.92, 0.93182, 0.94], "complex64")))
    assert abs(below) < abs(peak) > abs(above)
    assert (abs(peak), np.angle(peak)) == pytest.approx((1.00576, 0.39035), abs=1e-5)


def test_table_follows_the_curve_between_its_points():
    x = 0.7 * gaussian(500)
    expected = signals.rapp(x) * np.exp(0.1j * abs(x) ** 2)
    np.testing.assert_allclose(numpy(table()(x)), expected, atol=2e-4)


@given(st.sampled_from([1, 2, 31, 300]), st.integers(0, 99))
def test_generalized_polynomial_follows_its_equation(size, seed):
    random = np.random.default_rng(seed)
    terms = np.r_[[[0, 0, 0]], random.integers([-5, -5, 0], [6, 6, 5], (9, 3))]
    values, x = gaussian(10, seed=seed), gaussian(2, size).astype(complex)
    held = x / np.maximum(abs(x) / 1.5, 1)
    expected = [np.roll(held, d, -1) * np.roll(abs(held), e, -1) ** k for d, e, k in terms]
    amplifier = GeneralizedMemoryPolynomialAmplifier(terms, values, 1e6, max_input=1.5)
    np.testing.assert_allclose(numpy(amplifier(x)), np.tensordot(values, expected, 1), atol=1e-4)


@pytest.mark.parametrize("make", EVERY)
def test_saturation_is_the_peak_and_back_off_counts_from_it(make):
    amplifier = make()
    drive = amplifier.input_saturation * np.geomspace(1e-4, 1e4, 2000)
    output = abs(numpy(amplifier(drive[:, None].astype("complex64"))))[:, 0]
    assert output.max() == pytest.approx(amplifier.saturation, rel=1e-3)
    assert output[0] == pytest.approx(1e-4 * amplifier.saturation, rel=1e-3)


@pytest.mark.parametrize("make", [table, polynomial, generalized])
def test_no_gain_is_to_be_found_beyond_the_range(make):
    amplifier = make()
    x = signals.as_iq(amplifier.max_input * np.array([[1.01], [2], [1e3]]))
    np.testing.assert_allclose(numpy(amplifier(x)) - numpy(amplifier(x[:1])), 0, atol=1e-6)
    np.testing.assert_allclose(gradient(amplifier, x)[..., 0], 0, atol=1e-6)


@pytest.mark.parametrize("make", EVERY)
def test_predistortion_leaves_a_constant_gain(make):
    amplifier = make()
    x = signals.modulate(gaussian(4, 24))
    x *= 0.85 * amplifier.input_saturation / abs(x).max()

    def distortion_db(layer):
        y = numpy(layer(x))
        return 10 * np.log10(
            signals.power(y * np.vdot(x, x) / np.vdot(x, y) / x.std() - x / x.std())
        )

    assert distortion_db(amplifier) > -35
    assert distortion_db(PredistortedAmplifier(amplifier)) < -65


def test_more_iterations_never_harm_an_overdriven_predistorter():
    terms = [(0, 0, 0), (0, 0, 2), (1, 1, 2), (-1, -1, 2), (0, 1, 2)]
    amplifier = GeneralizedMemoryPolynomialAmplifier(terms, [1, -0.4, 0.15, -0.15, 0.1j], 1e8, 1)
    x = 0.5 * amplifier.input_saturation * signals.modulate(gaussian(20, 24))
    none, many = (numpy(amplifier(Predistorter(amplifier, count)(x))) for count in (0, 12))
    assert signals.acpr_db(many, 24) < signals.acpr_db(none, 24)


def test_predistorted_rapp_is_an_ideal_limiter():
    x = 2 * gaussian(500)
    y = numpy(PredistortedAmplifier(RAPPAmplifier())(x))
    np.testing.assert_allclose(y, x / np.maximum(abs(x) / 0.99, 1), atol=2e-4)


def test_a_link_resamples_to_the_amplifier_and_equalises_it(tmp_path):
    amplifier = generalized()
    link = OFDMLink(None, 20, 6, 4, 3, amplifier, 30, 90, subcarrier_spacing=1e8 / 120)
    bits = link.random_bits(3, seed=0)
    scale = amplifier.input_saturation * 10 ** (-30 / 20)
    fast = numpy(
        amplifier(scale * signals.modulate(as_complex(link.uncoded.send(bits).subcarriers), 6))
    )
    expected = signals.modulate(np.fft.fft(fast)[:, range(-40, 40)] * 80**0.5 / 120, 1, 12)
    np.testing.assert_allclose(
        as_complex(link.amplify(link.transmitter(bits))), expected, atol=1e-5
    )
    assert evaluation.evm(link) < 2e-3
    link.save(tmp_path / "link.keras")
    assert keras.saving.load_model(tmp_path / "link.keras").amplifier.sample_rate == 1e8


@pytest.mark.parametrize("spacing", [None, 15.0, 1e6])
def test_a_link_refuses_a_rate_that_it_cannot_resample(spacing):
    with pytest.raises(ValueError, match=r"`subcarrier_spacing` to be from .* Hz"):
        OFDMLink(amplifier=polynomial(), subcarrier_spacing=spacing)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("inputs", lambda: LookUpTableAmplifier([-20, -10], [1, 2])),
        ("inputs", lambda: LookUpTableAmplifier([2, 1], [1, 2])),
        ("outputs", lambda: LookUpTableAmplifier([1, 2], [1])),
        ("outputs", lambda: LookUpTableAmplifier([1, 2], [1, np.nan])),
        ("coefficients", lambda: MemoryPolynomialAmplifier([1, 2], 1e6, 1)),
        ("coefficients", lambda: MemoryPolynomialAmplifier([[0, 1]], 1e6, 1)),
        ("sample_rate", lambda: MemoryPolynomialAmplifier([[1]], None, 1)),
        ("terms", lambda: GeneralizedMemoryPolynomialAmplifier([(0, 0.5, 0)], [1], 1e6, 1)),
        ("terms", lambda: GeneralizedMemoryPolynomialAmplifier([(0, 0, -1)], [1], 1e6, 1)),
        ("coefficients", lambda: GeneralizedMemoryPolynomialAmplifier(TERMS, [1], 1e6, 1)),
        ("amplifier", lambda: Predistorter(MemoryPolynomialAmplifier([[0], [1]], 1e6, 1))),
        ("beta_a", lambda: SalehAmplifier(beta_a=0)),
    ],
)
def test_wrong_arguments(name, make):
    with pytest.raises((ValueError, TypeError), match=f"`{name}`"):
        make()
