"""Masks, in-band emissions, flatness and power reduction, against SciPy and the standard's rows."""

import functools

import numpy as np
import pytest
from scipy.signal import welch

import keras_noma_papr as knp
from keras_noma_papr import DFTSpread, OFDMLink, evaluation, standards
from keras_noma_papr.standards import NRCarrier, Slot
from keras_noma_papr.standards.emissions import in_band_limits_db
from tests import signals

CARRIER = NRCarrier(10e6, 30e3, "handset")
OUTER, INNER = Slot(CARRIER, 6), Slot(CARRIER, 6, 9)


@functools.cache
def link(slot=OUTER, waveform=None, backoff_db=3.0, **options):
    return OFDMLink(waveform, slot=slot, input_backoff_db=backoff_db, **options)


@pytest.mark.parametrize(
    ("carrier", "offset_mhz", "width", "limit_dbm"),
    [
        (NRCarrier(20e6, 15e3, "handset"), 0.5, 200e3, -13),
        (NRCarrier(20e6, 15e3, "handset"), 3, 1e6, -10),
        (NRCarrier(20e6, 15e3, "handset"), 19, 1e6, -13),
        (NRCarrier(20e6, 15e3, "handset"), 24, 1e6, -25),
        (NRCarrier(5e6, 15e3, "handset"), 5.5, 1e6, -13),
        (NRCarrier(5e6, 15e3, "handset"), 7, 1e6, -25),
        (NRCarrier(50e6, 30e3, "handset"), 0.5, 30e3, -24),
        (NRCarrier(20e6), 2.55, 100e3, -10.5),
        (NRCarrier(20e6), 15, 1e6, -13),
    ],
)
def test_rows_of_the_masks(carrier, offset_mhz, width, limit_dbm):
    centres, widths, limits = standards.emission_mask(carrier)
    nearest = np.argmin(abs(centres + carrier.bandwidth / 2 + offset_mhz * 1e6))
    assert (widths[nearest], limits[nearest]) == pytest.approx((width, limit_dbm), abs=0.03)


def test_the_mask_and_its_loss_agree_with_welch():
    sent = evaluation.stream(link(), duration=0.04, seed=1)
    y = signals.rapp(sent.samples * 10 ** (-3 / 20))
    f, psd = welch(y, sent.sample_rate, "hann", 16384, detrend=False, return_onesided=False)
    filters = zip(*standards.emission_mask(CARRIER), strict=True)
    expected = min(
        dbm - 23 - 10 * np.log10(psd[abs(f - at) < width / 2].mean() * width / y.var())
        for at, width, dbm in filters
    )
    result = evaluation.conformance(link())
    assert result.mask_margin_db == pytest.approx(expected, abs=0.3)
    louder = evaluation.conformance(link(), power_dbm=33, duration=0.04)
    assert louder.mask_margin_db == pytest.approx(expected - 10, abs=0.3)
    assert not louder.passes and "Mask: margin -" in repr(louder)

    penalties = [
        knp.EmissionMaskLoss(CARRIER, 33 + result.output_backoff_db),
        knp.ACLRLoss(CARRIER, 60),
        knp.EVMLoss(0.01),
    ]
    trained = link().replace(penalties=penalties)
    trained(trained.random_bits(200, seed=0))
    figures = [10 - expected, 60 - result.worst_aclr_db, 20 * np.log10(result.evm / 0.01)]
    np.testing.assert_allclose([float(loss) for loss in trained.losses], figures, atol=0.5)


def test_in_band_limits_and_an_image():
    limits = in_band_limits_db(OUTER, 0.175, 23)
    assert np.isinf(limits[:6]).all()
    np.testing.assert_allclose(limits[[6, 7]], [-18.14, -18.97], atol=0.01)
    assert limits[20] == pytest.approx(10 * np.log10(10**-2.8 + 10**-2.98), abs=0.01)
    imbalanced = link(backoff_db=40).replace(impairments=[knp.IQImbalance(phase=0.2)])
    result = evaluation.conformance(imbalanced, duration=0.02)
    assert result.in_band_margin_db == pytest.approx(
        limits[23] - 20 * np.log10(np.tan(0.1)), abs=0.2
    )
    assert result.evm < 1e-3  # the image falls outside the allocation


@pytest.mark.parametrize(("taper", "passes"), [(0.2, True), (0.3, False)])
def test_flatness_is_the_ripple_of_the_taper(taper, passes):
    result = evaluation.conformance(link(INNER, DFTSpread(taper), 40), duration=0.005)
    assert result.flatness_margin_db == pytest.approx(
        4 - 20 * np.log10((1 + taper) / (1 - taper)), abs=0.02
    )
    assert result.evm < 1e-3 and result.passes is passes


@pytest.mark.parametrize(
    ("count", "first", "kind"),
    [
        (2, 0, "edge"),
        (2, 22, "edge"),
        (3, 0, "outer"),
        (12, 6, "inner"),
        (12, 5, "outer"),
        (13, 6, "outer"),
        (1, 1, "inner"),
    ],
)
def test_kinds_of_allocation(count, first, kind):
    assert Slot(CARRIER, count, first).allocation == kind


def test_power_reduction_ends_just_at_the_limit_that_binds():
    full = link(Slot(CARRIER), bits_per_symbol=8)
    found = evaluation.power_reduction(full, saturation_dbm=25, duration=0.01)
    assert (found.binding, found.allowed_db, found.allocation) == ("evm", 6.5, "outer")
    assert found.evm == pytest.approx(0.035, rel=0.002)
    assert found.mpr_db == pytest.approx(found.output_backoff_db - 2)
    shaped = evaluation.power_reduction(link(INNER, DFTSpread(0.3)), 25, duration=0.002)
    assert (shaped.binding, shaped.mpr_db) == ("flatness", np.inf)


@pytest.mark.slow
def test_the_reference_waveform_has_1_db():
    slot, amplifier = (
        Slot(NRCarrier(20e6, 15e3, "handset"), 100),
        knp.reference_amplifier("GaAs 2 GHz"),
    )
    found = evaluation.power_reduction(OFDMLink(DFTSpread(), slot=slot, amplifier=amplifier))
    assert (found.mpr_db, found.binding, found.allowed_db) == (
        pytest.approx(1, abs=0.01),
        "aclr",
        1,
    )


def test_the_cubic_metric_matches_numpy():
    spread = OFDMLink(DFTSpread())
    powers = abs(signals.as_complex(spread.transmitter(spread.random_bits(3000, seed=3)))) ** 2
    expected = (10 * np.log10(np.mean(powers**3) / powers.mean() ** 3) - 1.52) / 1.56
    assert evaluation.cubic_metric(spread) == pytest.approx(expected, abs=0.02)


def test_the_evm_of_phase_noise_is_that_within_a_slot_however_long_the_stream():
    noisy = link(INNER, backoff_db=40).replace(impairments=[knp.PhaseNoise(30e9)])
    short, long = (evaluation.conformance(noisy, duration=x).evm for x in (0.01, 0.05))
    assert long == pytest.approx(short, rel=0.1)
    assert 0.5 < long / evaluation.evm(noisy, 100) < 1  # the link's receiver follows no frequency


def test_a_comparison_gives_the_measured_aclr():
    narrow = link(Slot(CARRIER, 2, 11), DFTSpread())
    options = {"duration": 0.005, "min_errors": 50, "progress": False}
    table = evaluation.compare_streams({"narrow": narrow}, CARRIER, ber=0.05, **options)
    assert table.input_backoff_db[0] == -20 and table.aclr_db[0] > 33
