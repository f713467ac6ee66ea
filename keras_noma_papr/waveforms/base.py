import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.waveforms.grid import Grid

Coder = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class Waveform(Configurable):
    """Base of the waveforms. A waveform is a recipe: the link that uses it holds the weights.

    A subclass is a frozen dataclass that overrides `encoder`, `decoder` or both. Each returns a
    function, or a Keras layer if it learns. The link fills only the subcarriers and reads only
    them, so no waveform can gain by leaving the band.
    """

    @property
    def needs(self) -> tuple[str, ...]:
        """What decisions rest on beyond the subcarriers: `side_information`, `noise_power`."""
        return ()

    def encoder(self, grid: Grid) -> Coder:
        """Maps I/Q symbols `[..., K, 2]` to subcarriers `[..., N, 2]` of any power.

        With side information, it returns `(subcarriers, side_information)`.
        """
        return lambda symbols: symbols

    def decoder(self, grid: Grid) -> Coder:
        """Maps equalised subcarriers and their noise power to symbols and their noise power.

        The noise power broadcasts against `[..., N]` going in, and `[..., K]` coming out. With
        side information, that is a third argument.
        """
        return _unchanged

    def num_symbols(self, grid: Grid) -> int:
        """`K`, the number of data symbols in one OFDM symbol."""
        return grid.num_subcarriers

    def rotation(self, grid: Grid) -> np.ndarray | None:
        """Complex factors `[K]` on the symbols before `encoder`, undone after `decoder`."""
        return None

    def shaping(self, grid: Grid) -> np.ndarray:
        """The fixed gains `[N]` on the subcarriers, which the pilots get too."""
        return np.ones(grid.num_subcarriers, "float32")

    @property
    def is_single_carrier(self) -> bool:
        """Whether the symbols follow each other in time, as in DFT-s-OFDM."""
        return False

    @property
    def has_own_pilots(self) -> bool:
        """Whether a slot's pilots have a constant envelope, so that they never limit the power.

        Only a waveform that an NR receiver decodes needs NR's sequence, with its `shaping`.
        """
        return True

    def side_information_bits(self) -> int:
        return 0

    def undistorted(self) -> "Waveform":
        """The waveform that a classical decoder takes this one for, to calibrate against."""
        return self


@register
@dataclasses.dataclass(frozen=True)
class PlainOFDM(Waveform):
    """One symbol on each subcarrier, with no PAPR reduction."""

    has_own_pilots = False


class OnBase(Waveform):
    """A waveform that builds on its `base`, and has the same pilots."""

    base: Waveform

    @property
    def needs(self) -> tuple[str, ...]:
        return self.base.needs

    @property
    def is_single_carrier(self) -> bool:
        return self.base.is_single_carrier

    @property
    def has_own_pilots(self) -> bool:
        return self.base.has_own_pilots

    def num_symbols(self, grid: Grid) -> int:
        return self.base.num_symbols(grid)

    def rotation(self, grid: Grid) -> np.ndarray | None:
        return self.base.rotation(grid)

    def shaping(self, grid: Grid) -> np.ndarray:
        return self.base.shaping(grid)


class TransmitterOnly(OnBase):
    """A waveform that distorts its `base`, and is received as if it were that."""

    def undistorted(self) -> Waveform:
        return self.base

    def decoder(self, grid: Grid) -> Coder:
        return self.base.decoder(grid)


def _unchanged(subcarriers: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
    return subcarriers, noise_power


def check_waveform(value: Any) -> Waveform:
    what = "an instance of a Waveform, such as PlainOFDM() or ClipAndFilter()"
    return checks.instance("waveform", PlainOFDM() if value is None else value, Waveform, what)
