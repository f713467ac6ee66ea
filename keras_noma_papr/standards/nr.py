"""5G NR in frequency range 1: TS 38.104 for base stations, and TS 38.101-1 for handsets."""

import dataclasses
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.configurable import Configurable, register

# Table 5.3.2-1 of TS 38.104: by subcarrier spacing, then by channel bandwidth.
BANDWIDTHS = [mhz * 1e6 for mhz in (5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90, 100)]
RESOURCE_BLOCKS = {
    spacing: {width: count for width, count in zip(BANDWIDTHS, counts, strict=False) if count}
    for spacing, counts in {
        15e3: (25, 52, 79, 106, 133, 160, 188, 216, 242, 270),
        30e3: (11, 24, 38, 51, 65, 78, 92, 106, 119, 133, 162, 189, 217, 245, 273),
        60e3: (0, 11, 18, 24, 31, 38, 44, 51, 58, 65, 79, 93, 107, 121, 135),
    }.items()
}
# TS 38.104 Table 6.6.3.2-1, and TS 38.101-1 clause 6.5.2.4.1 for power class 3.
ACLR_LIMITS_DB = {"base_station": 45.0, "handset": 30.0}
# By bits per symbol. TS 38.104 Table 6.5.2.2-1 and TS 38.101-1 Table 6.4.2.1-1 agree; pi/2-BPSK is
# the handset's alone.
EVM_LIMITS = {1: 0.30, 2: 0.175, 4: 0.125, 6: 0.08, 8: 0.035}


@register
@dataclasses.dataclass(frozen=True)
class NRCarrier(Configurable):
    """One carrier with the normal cyclic prefix, and the limits on its sender.

    Args:
        bandwidth: The channel bandwidth in hertz, from 5e6 to 100e6.
        subcarrier_spacing: 15e3, 30e3 or 60e3.
        station: `"base_station"` or `"handset"`.

    >>> carrier = standards.NRCarrier(20e6, 30e3)
    >>> carrier.num_subcarriers, carrier.guard_band, carrier.aclr_limit_db
    (612, 805000.0, 45.0)
    """

    bandwidth: float = 20e6
    subcarrier_spacing: float = 30e3
    station: str = "base_station"

    def __post_init__(self) -> None:
        checks.one_of("subcarrier_spacing", self.subcarrier_spacing, RESOURCE_BLOCKS)
        checks.one_of("bandwidth", self.bandwidth, RESOURCE_BLOCKS[self.subcarrier_spacing])
        checks.one_of("station", self.station, ACLR_LIMITS_DB)

    @property
    def num_resource_blocks(self) -> int:
        return RESOURCE_BLOCKS[self.subcarrier_spacing][self.bandwidth]

    @property
    def num_subcarriers(self) -> int:
        return 12 * self.num_resource_blocks

    @property
    def guard_band(self) -> float:
        """The narrower of the two, in hertz."""
        return (self.bandwidth - (self.num_subcarriers + 1) * self.subcarrier_spacing) / 2

    @property
    def aclr_limit_db(self) -> float:
        return ACLR_LIMITS_DB[self.station]

    @property
    def adjacent_offsets(self) -> tuple[float, ...]:
        """The centres of the channels on which the limit holds, in hertz."""
        steps = (-1, 1) if self.station == "handset" else (-2, -1, 1, 2)
        return tuple(step * self.bandwidth for step in steps)

    @property
    def measurement_bandwidth(self) -> float:
        """The width in hertz of the square filter on the carrier's own channel."""
        if self.station == "base_station":
            return self.num_subcarriers * self.subcarrier_spacing
        spacing = min(s for s, blocks in RESOURCE_BLOCKS.items() if self.bandwidth in blocks)
        return spacing * (12 * RESOURCE_BLOCKS[spacing][self.bandwidth] + 1)

    @property
    def adjacent_bandwidth(self) -> float:
        """That on each adjacent channel. A base station's is the widest for its bandwidth."""
        if self.station == "handset":
            return self.measurement_bandwidth
        return max(12 * blocks.get(self.bandwidth, 0) * s for s, blocks in RESOURCE_BLOCKS.items())

    @property
    def evm_window(self) -> float:
        """The share of the cyclic prefix between the two FFT timings at which EVM is measured."""
        # TS 38.104 Tables B.5.2-1 to B.5.2-3, and TS 38.101-1 Tables F.5.3-1 to F.5.3-3.
        if self.station == "handset" or 20e6 < self.bandwidth <= 50e6:
            return 0.5
        return 0.4 if self.bandwidth <= 20e6 else 0.6

    @property
    def fft_size(self) -> int:
        """A usual size whose sample rate holds five channels."""
        sizes = (factor * 2**power for factor in (2, 3) for power in range(7, 16))
        return min(size for size in sizes if size * self.subcarrier_spacing >= 5 * self.bandwidth)

    @property
    def sample_rate(self) -> float:
        return self.fft_size * self.subcarrier_spacing

    @property
    def prefixes(self) -> tuple[int, ...]:
        """The samples in each symbol's cyclic prefix, for half a millisecond (TS 38.211, 5.3.1)."""
        unit = self.fft_size // 128
        scale = round(self.subcarrier_spacing / 15e3)
        return ((9 + scale) * unit, *[9 * unit] * (7 * scale - 1))

    def crossfade(self, window: float | None = None) -> int:
        """The samples in `window`, a share of the prefix; by default the most that spares EVM."""
        share = 1 - self.evm_window if window is None else checks.number("window", window, 0, 1)
        return 2 * int(share * self.prefixes[-1] / 2)


def check_carrier(value: Any) -> NRCarrier:
    what = "an NRCarrier, such as standards.NRCarrier(20e6, 30e3)"
    return checks.instance("carrier", value, NRCarrier, what)
