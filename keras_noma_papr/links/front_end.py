from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.rapp import RAPPAmplifier
from keras_noma_papr.layers.back_off import BackOff
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.waveforms.base import Grid


def check_backoff(value: Any) -> float:
    return checks.number("input_backoff_db", value, -60, 100)


class FrontEnd(Layer):
    """From the transmitter's samples of power 1 to those on the antenna: back-off and amplifier."""

    def __init__(
        self, grid: Grid, amplifier: Amplifier | None, input_backoff_db: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.grid, self.back_off = grid, BackOff(check_backoff(input_backoff_db))
        what = "an Amplifier, such as RAPPAmplifier(p=2)"
        amplifier = RAPPAmplifier() if amplifier is None else amplifier
        self.amplifier = checks.instance("amplifier", amplifier, Amplifier, what)
        if amplifier.sample_rate is not None:
            _check_spacing(grid, amplifier.sample_rate)
        self.built = True

    def call(self, samples: Tensor) -> Tensor:
        if not self.amplifier.has_memory:
            return self.drive(samples)
        # Behind its prefix a symbol is periodic, so memory acts on the symbol alone.
        amplified = self.drive(self.grid.framing.symbols(samples), self.grid.sample_rate)
        return ops.concatenate([amplified, amplified], -2)[..., -self.grid.num_samples :, :]

    def drive(self, x: Tensor, sample_rate: float | None = None) -> Tensor:
        """The same for any periodic signal of power 1, at any rate."""
        scaled = self.back_off(x) * self.amplifier.input_saturation
        return self.amplifier.at_rate(scaled, sample_rate)


def _check_spacing(grid: Grid, rate: float) -> None:
    """The amplifier's sample rate must hold the band and its two neighbours."""
    low, high = (rate / (n * grid.num_subcarriers) for n in (checks.MAX_OVERSAMPLING, 3))
    if not low <= (grid.subcarrier_spacing or 0) <= high:
        what = (
            f"from {low:.6g} to {high:.6g} Hz, for {grid.num_subcarriers} subcarriers through an "
            f"amplifier whose memory holds at {rate:.6g} samples a second"
        )
        raise ValueError(checks.expected("subcarrier_spacing", what, grid.subcarrier_spacing))
