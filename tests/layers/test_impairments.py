import numpy as np
import pytest
from scipy import stats
from scipy.signal import welch

import keras_noma_papr as knp
from keras_noma_papr import CarrierOffset, DACQuantizer, IQImbalance, PhaseNoise, TimingOffset
from tests import signals
from tests.harness import LayerContract
from tests.signals import as_iq, gaussian, gradient, numpy, power


class TestCarrierOffset(LayerContract):
    def make(self):
        return CarrierOffset((0.1, 0.100001), oversampling=2)


class TestTimingOffset(LayerContract):
    def make(self):
        return TimingOffset(0.3, oversampling=2)


class TestPhaseNoise(LayerContract):
    def make(self):
        return PhaseNoise(30e9, 120e3, rms=1e-6, oversampling=2)


class TestIQImbalance(LayerContract):
    def make(self):
        return IQImbalance(0.5, 0.05)


class TestDAC(LayerContract):
    def make(self):
        return DACQuantizer(6)


class TestLinearAmplifier(LayerContract):
    def make(self):
        return knp.LinearAmplifier()


def through(impairment, subcarriers, prefix=0):
    return numpy(
        knp.OFDMDemodulator(4, prefix)(impairment(knp.OFDMModulator(4, prefix)(subcarriers)))
    )


def test_a_carrier_offset_leaves_sinc_squared_on_a_subcarrier():
    tone = np.eye(1, 64, 30, dtype="complex64")
    y = through(CarrierOffset(0.2, oversampling=4, cyclic_prefix=8), tone, 8)[0]
    np.testing.assert_allclose(abs(y[29:32]), abs(np.sinc(np.array([-1, 0, 1]) - 0.2)), rtol=1e-3)


def test_a_range_is_drawn_evenly_for_each_example_and_shared_by_its_antennas():
    y = numpy(CarrierOffset((-0.1, 0.3), oversampling=1)(np.ones((2000, 2, 4), "complex64")))
    np.testing.assert_array_equal(y[:, 0], y[:, 1])
    assert (
        stats.kstest(np.angle(y[:, 0, 1]) * 4 / (2 * np.pi), "uniform", (-0.1, 0.4)).pvalue > 1e-3
    )


def test_a_timing_offset_is_a_phase_ramp():
    x = gaussian(2, 24)
    ramp = np.exp(-2j * np.pi * 0.3 * (np.arange(24) - 12) / 24)
    np.testing.assert_allclose(through(TimingOffset(0.3, oversampling=4), x), x * ramp, atol=1e-5)


def test_phase_noise_has_the_spectrum_of_tr_38_803():
    y = numpy(PhaseNoise(29.55e9 / 10, 30e3, oversampling=1)(np.ones((400, 1024), "complex64")))
    offsets, density = welch(
        np.angle(y), 30.72e6, nperseg=1024, return_onesided=False, detrend="linear"
    )
    f = offsets[[10, 33, 333]]
    rise = (1 + (f / 3e3) ** 2.37) * (1 + (f / 550e3) ** 2.7) * (1 + (f / 280e6) ** 2.53)
    fall = (1 + f**3.3) * (1 + (f / 1.6e6) ** 3.3) * (1 + f / 30e6)
    expected_db = 32 - 20 + 10 * np.log10(rise / fall)
    np.testing.assert_allclose(10 * np.log10(density.mean(0)[[10, 33, 333]]), expected_db, atol=0.6)


def test_the_image_matches_its_closed_form():
    gain, phase, tone = 10 ** (0.5 / 20), 0.05, np.eye(1, 16, 11, dtype="complex64")
    y = through(IQImbalance(0.5, phase), tone)[0]
    ratio = (1 - 2 * gain * np.cos(phase) + gain**2) / (1 + 2 * gain * np.cos(phase) + gain**2)
    assert abs(y[5] / y[11]) ** 2 == pytest.approx(ratio, rel=1e-3)
    assert np.sum(abs(y) ** 2) == pytest.approx(1, rel=1e-5)


def test_quantisation_noise_is_a_twelfth_of_the_squared_step_and_gradients_pass():
    x, dac = gaussian(100, 1000), DACQuantizer(6, full_scale_db=12)
    assert power(numpy(dac(x)) - x) == pytest.approx(2 * (2 * 10**0.6 / 64) ** 2 / 12, rel=0.02)
    assert gradient(dac, as_iq(np.array([0.3 + 9j]))).tolist() == [[1, 0]]


def test_a_links_impairments_act_and_are_calibrated():
    options = {
        "amplifier": knp.LinearAmplifier(),
        "input_backoff_db": 0,
        "snr_db": 40,
        "bits_per_symbol": 6,
    }
    link = knp.OFDMLink(impairments=[IQImbalance(phase=0.2)], **options)
    assert knp.evaluation.evm(link) == pytest.approx(np.tan(0.1), rel=0.02)
    assert float(link.receiver.constants.distortion_power.numpy()) == pytest.approx(0.01, rel=0.05)
    bits = link.random_bits(200, seed=0)
    offset = knp.OFDMLink(receive_impairments=[CarrierOffset(0.1)], **options)
    samples = signals.as_complex(offset.transmitter(bits)) * np.exp(
        0.2j * np.pi * np.arange(288) / 288
    )
    errors = [
        np.mean((numpy(y) > 0) != bits) for y in (offset(bits), offset.receiver(as_iq(samples)))
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.03) and errors[0] > 0.1


@pytest.mark.parametrize(
    "name", ["GaAs 2 GHz", "GaN 2 GHz", "CMOS 28 GHz", "GaN 28 GHz", "GaAs GMP", "GaN GMP"]
)
def test_reference_amplifiers_follow_their_polynomials(name):
    x = signals.modulate(gaussian(1, 32) * 0.3)[0]
    expected = sum(
        c * np.roll(x, delay) * abs(np.roll(x, delay + lag)) ** (2 * k)
        for (delay, lag), row in knp.standards.amplifiers.COEFFICIENTS[name].items()
        for k, c in enumerate(row)
    )
    np.testing.assert_allclose(
        numpy(knp.reference_amplifier(name)(x.astype("complex64"))), expected, atol=2e-4
    )
    assert 0.7 < power(expected) / power(x) < 1.2
