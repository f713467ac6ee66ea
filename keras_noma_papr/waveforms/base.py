import dataclasses
from collections.abc import Callable
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.ops.framing import Framing

# Twenty times the widest 5G carrier.
MAX_SUBCARRIERS = 65_536

Coder = Callable[..., Any]


@register
@dataclasses.dataclass(frozen=True)
class Grid(Configurable):
    """The sizes that a link sets once for all its parts."""

    num_subcarriers: int = 72
    bits_per_symbol: int = 2
    oversampling: int = 4
    cyclic_prefix: int = 0
    subcarrier_spacing: float | None = None

    def __post_init__(self) -> None:
        checks.integer("num_subcarriers", self.num_subcarriers, 1, MAX_SUBCARRIERS)
        checks.integer("bits_per_symbol", self.bits_per_symbol)
        checks.oversampling(self.oversampling)
        checks.integer("cyclic_prefix", self.cyclic_prefix, 0, self.num_subcarriers)
        if self.subcarrier_spacing is not None:
            checks.positive("subcarrier_spacing", self.subcarrier_spacing)

    @property
    def sample_rate(self) -> float | None:
        """Of the oversampled signal, in hertz, if the subcarrier spacing is given."""
        if self.subcarrier_spacing is None:
            return None
        return self.subcarrier_spacing * self.num_subcarriers * self.oversampling

    @property
    def framing(self) -> Framing:
        return Framing(self.oversampling, self.cyclic_prefix, self.num_subcarriers)

    @property
    def num_samples(self) -> int:
        return self.framing.num_samples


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

    def side_information_bits(self) -> int:
        return 0

    def undistorted(self) -> "Waveform":
        """The waveform that a classical decoder takes this one for, to calibrate against."""
        return self


@register
@dataclasses.dataclass(frozen=True)
class PlainOFDM(Waveform):
    """One symbol on each subcarrier, with no PAPR reduction."""


class TransmitterOnly(Waveform):
    """A waveform that distorts its `base`, and is received as if it were that."""

    base: Waveform

    @property
    def needs(self) -> tuple[str, ...]:
        return self.base.needs

    def undistorted(self) -> Waveform:
        return self.base

    def decoder(self, grid: Grid) -> Coder:
        return self.base.decoder(grid)


def _unchanged(subcarriers: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
    return subcarriers, noise_power


def check_waveform(value: Any) -> Waveform:
    what = "an instance of a Waveform, such as PlainOFDM() or ClipAndFilter()"
    return checks.instance("waveform", PlainOFDM() if value is None else value, Waveform, what)
