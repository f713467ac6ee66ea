import dataclasses
from typing import Any, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.fourier import dft, inverse_dft
from keras_noma_papr.waveforms.base import Coder, PlainOFDM, Waveform
from keras_noma_papr.waveforms.extended import Extended
from keras_noma_papr.waveforms.grid import Grid


@register
@dataclasses.dataclass(frozen=True)
class DFTSpread(Waveform):
    """DFT-spread OFDM, the single-carrier waveform of the 5G uplink, with spectral shaping (FDSS).

    The receiver has an MMSE equaliser, so with a taper or in fading its
    decisions rest on the noise power.

    Args:
        taper: The depth of the FDSS window, `1 + taper * cos(2 pi f)`, for `f` from -1/2 to 1/2
            across the band. It lowers the peaks at the price of some noise, and uses no more band.
        centred: Puts bin 0 of the DFT at DC, which an NR receiver cannot decode. By default it is
            on the lowest subcarrier, as in TS 38.211, clause 6.3.1.4.
    """

    taper: float = 0.0
    centred: bool = False

    has_own_pilots = False

    def __post_init__(self) -> None:
        checks.number("taper", self.taper, 0, 0.95)

    @property
    def needs(self) -> tuple[str, ...]:
        return ("noise_power",) if self.taper else ()

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return super().from_config({"centred": True} | config)  # as it was in format 1

    @property
    def is_single_carrier(self) -> bool:
        return True

    def rotation(self, grid: Grid) -> np.ndarray | None:
        """`encoder` is the centred DFT. Turning its input moves bin 0 to the lowest subcarrier."""
        count = grid.num_subcarriers
        turns = np.arange(count) * (count // 2) % count / count
        return None if self.centred else np.exp(-2j * np.pi * turns)

    def shaping(self, grid: Grid) -> np.ndarray:
        count = grid.num_subcarriers
        window = 1 + self.taper * np.cos(2 * np.pi * (np.arange(count) - (count - 1) / 2) / count)
        return (window / np.sqrt(np.mean(window**2))).astype("float32")

    def encoder(self, grid: Grid) -> Coder:
        window = self.shaping(grid)[:, None]
        return lambda symbols: ops.multiply(dft(symbols), window)

    def decoder(self, grid: Grid) -> Coder:
        window = self.shaping(grid)
        return lambda subcarriers, noise_power: despread(subcarriers, noise_power, window)


def check_linear(name: str, waveform: Waveform) -> None:
    what = "PlainOFDM(), a DFTSpread, an ExtendedSpread or an OffsetSpread"
    checks.instance(name, waveform, PlainOFDM | DFTSpread | Extended, what)


def despread(subcarriers: Tensor, noise_power: Tensor, window: Tensor) -> tuple[Tensor, Tensor]:
    """Unbiased Wiener estimates of the symbols under a real `window`, and their error power."""
    window = ops.convert_to_tensor(window, "float32")
    total = window * window + noise_power
    bias = ops.mean(window * window / total, axis=-1, keepdims=True)
    error = ops.mean(noise_power / total, axis=-1, keepdims=True) / bias
    return inverse_dft(subcarriers * (window / (total * bias))[..., None]), error
