"""Builds Sionna's channel models from their names, and draws the gains of their paths."""

import math
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.random import SeedGenerator
from keras_noma_papr.backend.sionna_bridge import drawing_from, sionna_phy
from keras_noma_papr.backend.tensors import Tensor, is_inferring_shapes
from keras_noma_papr.ops.fourier import apply_matrix, iq_matrix
from keras_noma_papr.ops.iq import to_iq

FLAT_MODELS = ("AWGN", "FlatFading", "RayleighBlockFading")
FIXED_DELAY_SPREADS = {"TDL-A30": 30e-9, "TDL-B100": 100e-9, "TDL-C300": 300e-9}
SCALED_MODELS = tuple(f"{family}-{profile}" for family in ("TDL", "CDL") for profile in "ABCDE")
MODELS = (*FLAT_MODELS, *SCALED_MODELS, *FIXED_DELAY_SPREADS)

# A hundred times the longest in TR 38.901. It catches nanoseconds given as seconds.
MAX_DELAY_SPREAD = 1e-4

LIGHT_SPEED = 299_792_458.0
POWER_DRAWS = 256

# Sionna's time steps are costly, so slow fading is interpolated, within this error of amplitude.
INTERPOLATION_ERROR, MAX_INTERPOLATED_STEPS = 1e-3, 6


def check_delay_spread(model: str, value: Any) -> float | None:
    if model not in SCALED_MODELS:
        return checks.one_of("delay_spread", value, {None, FIXED_DELAY_SPREADS.get(model)})
    if value is None or not 0 < checks.number("delay_spread", value) <= MAX_DELAY_SPREAD:
        what = f"in seconds for {model}, such as 100e-9, and at most {MAX_DELAY_SPREAD}"
        raise ValueError(checks.expected("delay_spread", what, value))
    return float(value)


class SionnaPaths:
    """With one antenna at one end. A plain object, so that Keras does not wrap or save the model.

    TDL's antennas are uncorrelated. CDL's stand in a row, half a wavelength apart.

    Attributes:
        delays: Of the paths, in seconds. They are the same in every draw.
        powers: Their mean powers, within a few percent.
    """

    def __init__(
        self,
        model: str,
        delay_spread: float | None,
        carrier_frequency: float,
        speed: float,
        num_antennas: int,
        is_transmit_array: bool = False,
    ) -> None:
        self.num_antennas = num_antennas
        self.max_doppler = speed * carrier_frequency / LIGHT_SPEED
        channel = sionna_phy().channel
        family, _, profile = model.partition("-")
        settings = {"carrier_frequency": carrier_frequency, "precision": "single"}
        multipath = {
            "delay_spread": FIXED_DELAY_SPREADS.get(model, delay_spread),
            "min_speed": speed,
            "max_speed": speed,
        }
        if family == "TDL":
            self.model = channel.tr38901.TDL(
                profile, num_rx_ant=num_antennas, **multipath, **settings
            )
        elif family == "CDL":
            antenna = channel.tr38901.Antenna("single", "V", "omni", **settings)
            row = channel.tr38901.AntennaArray(1, num_antennas, "single", "V", "omni", **settings)
            user, station = (antenna, row) if is_transmit_array else (row, antenna)
            ends = {"ut_array": user, "bs_array": station, "direction": "downlink"}
            self.model = channel.tr38901.CDL(profile, **multipath, **ends, **settings)
        else:
            self.model = channel.RayleighBlockFading(1, num_antennas, 1, 1, precision="single")
        with drawing_from(SeedGenerator(0)):
            gains, delays = map(ops.convert_to_numpy, self.model(POWER_DRAWS, 1, 1.0))
        self.delays = delays[0].ravel().astype(float)
        self.powers = np.mean(abs(gains.reshape(-1, len(self.delays))) ** 2, axis=0)

    def draw(
        self, rows: tuple[Tensor, ...], generator: SeedGenerator, steps: int = 1, rate: float = 1.0
    ) -> Tensor:
        """I/Q gains `[*rows, steps, paths, 2]`, at `rate` steps a second. The last axis of
        `rows` is that of the antennas, if there are several.
        """
        if is_inferring_shapes():
            return ops.zeros((*rows, steps, len(self.delays), 2), "float32")
        count = self._steps_needed(steps, rate)
        coarse_rate = rate * max(count - 1, 1) / max(steps - 1, 1)
        with drawing_from(generator):
            gains = self.model(math.prod(rows) // self.num_antennas, count, coarse_rate)[0]
        gains = ops.reshape(to_iq(gains), (*rows, len(self.delays), count, 2))
        if count < steps:
            nodes, times = np.linspace(0, 1, count), np.linspace(0, 1, steps)
            weights = np.linalg.solve(np.vander(nodes).T, np.vander(times, count).T)
            gains = apply_matrix(gains, iq_matrix(weights))
        return ops.swapaxes(gains, -3, -2)

    def _steps_needed(self, steps: int, rate: float) -> int:
        """A polynomial through `n` even steps of a sinusoid errs by at most `angle**n / (4 n)`."""
        turn = 2 * np.pi * self.max_doppler * (steps - 1) / rate
        counts = range(2, min(steps, MAX_INTERPOLATED_STEPS + 1))
        enough = (n for n in counts if (turn / (n - 1)) ** n / (4 * n) <= INTERPOLATION_ERROR)
        return next(enough, steps)
