"""The amplifiers and the multipath that a design draws from."""

import numpy as np
import pytest

import keras_noma_papr as knp
from tests import signals
from tests.harness import LayerContract
from tests.signals import as_complex, gaussian, numpy


class TestRandomAmplifier(LayerContract):
    def make(self):
        return knp.RandomAmplifier([knp.RAPPAmplifier(), knp.RAPPAmplifier(saturation=2)])


def test_each_row_draws_an_amplifier_by_its_share_at_a_saturation_of_1():
    amplifiers = [knp.RAPPAmplifier(1, saturation=3, gain=2), knp.RAPPAmplifier(4)]
    x = gaussian(2000, 8)
    y = numpy(knp.RandomAmplifier(amplifiers, shares=[3, 1])(x))
    soft, hard = (abs(y - signals.rapp(x, p)).max(axis=1) < 1e-4 for p in (1, 4))
    assert (soft | hard).all()
    assert soft.mean() == pytest.approx(0.75, abs=0.03)


def test_the_drive_covers_its_range_and_the_mean_phase_is_taken_out():
    amplifier = knp.RandomAmplifier([knp.reference_amplifier("GaAs 2 GHz")], drive_db=(-2, 1))
    gains = numpy(amplifier(np.full((2000, 1), 1e-3, "complex64"))) / 1e-3
    np.testing.assert_allclose(
        np.quantile(20 * np.log10(abs(gains)), [0, 0.5, 1]), [-2, -0.5, 1], atol=0.1
    )
    assert abs(np.angle(gains)).max() < 1e-4


@pytest.mark.backends
def test_rayleigh_taps_are_equal_and_one_sample_apart():
    response = as_complex(knp.RayleighTaps(3)(np.tile([1.0, 0.0], (4000, 16, 1))))
    powers = np.mean(abs(np.fft.ifft(np.fft.ifftshift(response, 1))) ** 2, axis=0)
    np.testing.assert_allclose(powers, np.r_[[1 / 3] * 3, [0] * 13], atol=0.02)


def test_rayleigh_taps_need_their_prefix():
    with pytest.raises(ValueError, match="`cyclic_prefix` to be at least 3"):
        knp.OFDMLink(fading=knp.RayleighTaps(4), cyclic_prefix=2)
