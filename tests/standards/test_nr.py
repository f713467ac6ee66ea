import pytest

from keras_noma_papr.standards import NRCarrier
from keras_noma_papr.standards.nr import RESOURCE_BLOCKS

EVERY = [NRCarrier(width, spacing) for spacing, row in RESOURCE_BLOCKS.items() for width in row]


def test_symbols_and_prefixes_fill_half_a_millisecond():
    for carrier in EVERY:
        samples = sum(carrier.prefixes) + len(carrier.prefixes) * carrier.fft_size
        assert samples == carrier.sample_rate / 2000
        assert carrier.prefixes[-1] / carrier.fft_size == 144 / 2048
        assert carrier.sample_rate >= 5 * carrier.bandwidth


@pytest.mark.parametrize(
    ("width", "spacing", "guard_khz", "handset_filter_mhz"),
    [(5e6, 15e3, 242.5, 4.515), (20e6, 30e3, 805, 19.095), (100e6, 60e3, 1370, 98.31)],
)
def test_guard_bands_and_filters(width, spacing, guard_khz, handset_filter_mhz):
    handset = NRCarrier(width, spacing, "handset")
    assert handset.guard_band == guard_khz * 1e3
    assert handset.measurement_bandwidth == pytest.approx(handset_filter_mhz * 1e6)
    assert (handset.aclr_limit_db, handset.adjacent_offsets) == (30, (-width, width))


@pytest.mark.parametrize(
    ("width", "spacing", "prefix", "base_station", "handset"),
    # In samples, from TS 38.104 Annex B.5.2 and TS 38.101-1 Annex F.5.3.
    [
        (5e6, 30e3, 18, 8, 9),
        (20e6, 15e3, 144, 58, 72),
        (25e6, 15e3, 144, 72, 72),
        (50e6, 60e3, 72, 36, 36),
        (60e6, 30e3, 216, 130, 108),
        (100e6, 30e3, 288, 172, 144),
    ],
)
def test_evm_windows(width, spacing, prefix, base_station, handset):
    for station, samples in {"base_station": base_station, "handset": handset}.items():
        assert abs(NRCarrier(width, spacing, station).evm_window * prefix - samples) < 1


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("bandwidth", (20, 30e3)),
        ("bandwidth", (100e6, 15e3)),
        ("subcarrier_spacing", (20e6, 30)),
        ("station", (20e6, 30e3, "ue")),
    ],
)
def test_wrong_arguments(name, arguments):
    with pytest.raises(ValueError, match=f"`{name}`"):
        NRCarrier(*arguments)


@pytest.mark.parametrize(
    ("bandwidth", "spacing", "widest"), [(10e6, 60e3, 9.36e6), (100e6, 60e3, 98.28e6)]
)
def test_a_base_stations_adjacent_filter_is_the_widest_configuration(bandwidth, spacing, widest):
    assert NRCarrier(bandwidth, spacing).adjacent_bandwidth == pytest.approx(widest)
