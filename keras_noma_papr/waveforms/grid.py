import dataclasses
import functools
from typing import Any, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.standards.slot import Slot

# Twenty times the widest 5G carrier.
MAX_SUBCARRIERS = 65_536
MAX_RECEIVE_ANTENNAS = 64

# Those of Huleihel et al.
DEFAULT_SUBCARRIERS = 72


@register
@dataclasses.dataclass(frozen=True)
class Grid(Configurable):
    """The sizes that a link sets once for all its parts.

    Without a `slot`, an example is one OFDM symbol. With one, signals have an axis for the symbols
    before that of the subcarriers. Several receive antennas add an axis before both.
    """

    num_subcarriers: int = DEFAULT_SUBCARRIERS
    bits_per_symbol: int = 2
    oversampling: int = 4
    cyclic_prefix: int = 0
    subcarrier_spacing: float | None = None
    slot: Slot | None = None
    num_receive_antennas: int = 1
    num_transmit_antennas: int = 1

    def __post_init__(self) -> None:
        checks.integer("num_subcarriers", self.num_subcarriers, 1, MAX_SUBCARRIERS)
        checks.integer("bits_per_symbol", self.bits_per_symbol)
        checks.oversampling(self.oversampling)
        checks.integer("cyclic_prefix", self.cyclic_prefix, 0, self.num_subcarriers)
        checks.optional_positive("subcarrier_spacing", self.subcarrier_spacing)
        checks.integer("num_receive_antennas", self.num_receive_antennas, 1, MAX_RECEIVE_ANTENNAS)

    @classmethod
    def from_arguments(cls, slot: Slot | None, **given: Any) -> Self:
        """From a link's arguments, of which `None` is not given. A slot sets its own sizes."""
        given = {name: value for name, value in given.items() if value is not None}
        if slot is None:
            return cls(**given)
        checks.instance("slot", slot, Slot, "a standards.Slot")
        own: dict[str, Any] = {
            "num_subcarriers": slot.num_subcarriers,
            "subcarrier_spacing": slot.carrier.subcarrier_spacing,
        }
        for name, value in (own | {"cyclic_prefix": 0}).items():
            if given.get(name, value) != value:
                raise ValueError(
                    checks.expected(name, "left out, since `slot` sets it", given[name])
                )
        return cls(slot=slot, **given | own)

    @functools.cached_property
    def framing(self) -> Framing:
        if self.slot is None:
            return Framing(self.oversampling, self.cyclic_prefix, self.num_subcarriers)
        sizes = self.slot.prefixes, self.slot.fft_size, self.num_subcarriers
        return Framing(self.oversampling, *sizes, offset=self.slot.offset)

    @property
    def sample_rate(self) -> float | None:
        """Of the oversampled signal, in hertz, if the subcarrier spacing is given."""
        return self.subcarrier_spacing and self.subcarrier_spacing * self.framing.symbol_size

    @property
    def num_samples(self) -> int:
        return self.framing.num_samples

    @property
    def num_data_symbols(self) -> int:
        """The OFDM symbols in an example that carry data."""
        return 1 if self.slot is None else len(self.slot.data_symbols)

    @property
    def num_channel_uses(self) -> float:
        """An example's duration times the occupied band, with its prefixes and pilots."""
        return self.num_subcarriers * self.framing.num_samples / self.framing.symbol_size

    def data_of(self, subcarriers: Tensor) -> Tensor:
        """Leaves out the pilot symbols of a slot."""
        if self.slot is None:
            return subcarriers
        return ops.take(subcarriers, np.array(self.slot.data_symbols, "int32"), axis=-3)

    @property
    def antenna_axis(self) -> int:
        """That of an I/Q signal on the subcarriers, if there are several receive antennas."""
        return -3 if self.slot is None else -4
