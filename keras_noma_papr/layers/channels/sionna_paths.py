"""Builds Sionna's channel models from their names, and draws the gains of their paths."""

import math
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.random import SeedGenerator
from keras_noma_papr.backend.sionna_bridge import drawing_from, sionna_phy
from keras_noma_papr.backend.tensors import Tensor, is_inferring_shapes
from keras_noma_papr.ops.iq import to_iq

FLAT_MODELS = ("AWGN", "FlatFading", "RayleighBlockFading")
FIXED_DELAY_SPREADS = {"TDL-A30": 30e-9, "TDL-B100": 100e-9, "TDL-C300": 300e-9}
SCALED_MODELS = tuple(f"{family}-{profile}" for family in ("TDL", "CDL") for profile in "ABCDE")
MODELS = (*FLAT_MODELS, *SCALED_MODELS, *FIXED_DELAY_SPREADS)

# A hundred times the longest in TR 38.901. It catches nanoseconds given as seconds.
MAX_DELAY_SPREAD = 1e-4


def check_delay_spread(model: str, value: Any) -> float | None:
    if model not in SCALED_MODELS:
        return checks.one_of("delay_spread", value, {None, FIXED_DELAY_SPREADS.get(model)})
    if value is None or not 0 < checks.number("delay_spread", value) <= MAX_DELAY_SPREAD:
        what = f"in seconds for {model}, such as 100e-9, and at most {MAX_DELAY_SPREAD}"
        raise ValueError(checks.expected("delay_spread", what, value))
    return float(value)


class SionnaPaths:
    """One antenna to one antenna. A plain object, so that Keras does not wrap or save the model.

    Attributes:
        delays: Of the paths, in seconds. They are the same in every draw.
    """

    def __init__(
        self, model: str, delay_spread: float | None, carrier_frequency: float, speed: float
    ) -> None:
        channel = sionna_phy().channel
        family, _, profile = model.partition("-")
        settings = {"carrier_frequency": carrier_frequency, "precision": "single"}
        multipath = {
            "delay_spread": FIXED_DELAY_SPREADS.get(model, delay_spread),
            "min_speed": speed,
            "max_speed": speed,
        }
        if family == "TDL":
            self.model = channel.tr38901.TDL(profile, **multipath, **settings)
        elif family == "CDL":
            antenna = channel.tr38901.Antenna("single", "V", "omni", **settings)
            ends = {"ut_array": antenna, "bs_array": antenna, "direction": "downlink"}
            self.model = channel.tr38901.CDL(profile, **multipath, **ends, **settings)
        else:
            self.model = channel.RayleighBlockFading(1, 1, 1, 1, precision="single")
        with drawing_from(SeedGenerator(0)):
            self.delays = np.ravel(ops.convert_to_numpy(self.model(1, 1, 1.0)[1])).astype(float)

    def draw(
        self, rows: tuple[Tensor, ...], generator: SeedGenerator, steps: int = 1, rate: float = 1.0
    ) -> Tensor:
        """I/Q gains `[*rows, steps, paths, 2]`, at `rate` steps a second."""
        if is_inferring_shapes():
            return ops.zeros((*rows, steps, len(self.delays), 2), "float32")
        with drawing_from(generator):
            gains = self.model(math.prod(rows), steps, rate)[0]
        gains = ops.reshape(to_iq(gains), (*rows, len(self.delays), steps, 2))
        return ops.swapaxes(gains, -3, -2)
