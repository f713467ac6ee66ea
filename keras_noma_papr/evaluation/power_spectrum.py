"""The spectrum of a continuous signal, and the power in square filters on it."""

import dataclasses
import math
from typing import Any, Self

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards.emissions import emission_mask
from keras_noma_papr.standards.nr import NRCarrier

# Its side lobes lie 92 dB down, and its main lobe reaches this many bins to either side.
WINDOW, LOBE_BINS = "blackmanharris", 4

FEWEST_SAMPLES = 1024

# A window's tapered ends hardly count, so a recording must hold a few windows.
FEWEST_WINDOWS = 4

# The occupied bandwidth leaves out this share of the power on either side.
OUTSIDE_SHARE = 0.005


@dataclasses.dataclass(frozen=True, eq=False)
class PowerSpectrum:
    """The `powers` in bins at each `frequency`, of which those up to `highest_frequency` count."""

    frequency: np.ndarray
    powers: np.ndarray
    highest_frequency: float

    @classmethod
    def of(cls, x: np.ndarray, rate: float, resolution: float) -> Self:
        """Welch's estimate, in bins as narrow as `resolution` if the signal is long enough."""
        checks.integer("the recording's number of samples", len(x), FEWEST_SAMPLES)
        size = min(2 ** math.ceil(math.log2(rate / resolution)), len(x) // FEWEST_WINDOWS)
        frequency, density = cross_spectrum(x, x, size, rate)
        return cls(frequency, density.real * rate / size, rate / 2)

    @property
    def bin_width(self) -> float:
        return float(self.frequency[1] - self.frequency[0])

    @property
    def occupied_band(self) -> tuple[float, float]:
        """The edges between which 99% of the power lies."""
        low, high = np.interp([OUTSIDE_SHARE, 1 - OUTSIDE_SHARE], *self._distribution[::-1])
        return float(low), float(high)

    @property
    def _distribution(self) -> tuple[np.ndarray, np.ndarray]:
        return self.frequency + self.bin_width / 2, np.cumsum(self.powers) / self.powers.sum()

    def shares(self, centres: Any, widths: Any) -> np.ndarray:
        """The share of the power in each square filter; NaN beyond the highest frequency."""
        edges = np.array([np.subtract(centres, widths / 2), np.add(centres, widths / 2)])
        low, high = np.interp(edges, *self._distribution)
        is_seen = abs(edges).max(axis=0) <= self.highest_frequency * (1 + 1e-9)
        return np.where(is_seen, np.maximum(high - low, np.finfo(float).eps), np.nan)

    def acpr_db(self, width: float, spacing: float) -> float:
        """The worse of the two channels `spacing` from DC, over the one at DC."""
        # The window smears the channel's own edge so far into its neighbours. That strip is
        # given the power of the next one.
        strip = max(LOBE_BINS * self.bin_width - (spacing - width), 0)
        sides = np.array([-1, 1])
        clean = self.shares(sides * (spacing + strip / 2), width - strip)
        filling = self.shares(sides * (spacing - width / 2 + 1.5 * strip), strip)
        return float(to_db(np.max(clean + filling) / self.shares(0, width)))

    def aclr_db(self, carrier: NRCarrier) -> np.ndarray:
        """One figure per adjacent channel."""
        own = self.shares(0, carrier.measurement_bandwidth)
        return to_db(own / self.shares(carrier.adjacent_offsets, carrier.adjacent_bandwidth))

    def mask_margin_db(self, carrier: NRCarrier, power_dbm: float) -> float:
        """The least room below the emission mask at this mean power; NaN for a power of NaN."""
        centres, widths, limits_dbm = emission_mask(carrier)
        return float(np.nanmin(limits_dbm - to_db(self.shares(centres, widths))) - power_dbm)


def cross_spectrum(
    x: np.ndarray, y: np.ndarray, size: int, rate: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies from the lowest up, and the mean of `conj(X) * Y` per hertz at each."""
    from scipy.signal import csd

    overlap = 3 * size // 4  # so that every sample counts about the same
    found = csd(x, y, rate, WINDOW, size, overlap, detrend=False, return_onesided=False)
    frequency, density = map(np.fft.fftshift, found)
    return frequency, density


def check_room_for_aclr(carrier: NRCarrier, sample_rate: float, whose: str) -> None:
    if 2 * min(map(abs, carrier.adjacent_offsets)) + carrier.adjacent_bandwidth > sample_rate:
        raise ValueError(
            f"Expected a `carrier` whose adjacent channels lie within the {whose}'s sample "
            f"rate of {sample_rate:.6g}; choose a narrower one. Received: {carrier}"
        )
