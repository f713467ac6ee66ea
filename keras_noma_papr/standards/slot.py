import dataclasses
import math

from keras_noma_papr import checks
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.standards.dmrs import DMRS
from keras_noma_papr.standards.nr import NRCarrier, check_carrier

NUM_SYMBOLS = 14

# NR's prefixes are whole samples of an FFT that is a multiple of this size.
FFT_UNIT = 128


@register
@dataclasses.dataclass(frozen=True)
class Slot(Configurable):
    """14 OFDM symbols on adjacent resource blocks of a carrier, with their pilots.

    Args:
        carrier: An `NRCarrier`.
        num_blocks: The resource blocks in use. By default all from `first_block` up.
        first_block: The lowest of them, counted from 0.
        dmrs: The pilots.

    >>> slot = standards.Slot(standards.NRCarrier(20e6, 30e3, "handset"), 24, first_block=12)
    >>> slot.num_subcarriers, len(slot.data_symbols), slot.allocation
    (288, 12, 'inner')
    """

    carrier: NRCarrier
    num_blocks: int = 0
    first_block: int = 0
    dmrs: DMRS = dataclasses.field(default_factory=DMRS)

    def __post_init__(self) -> None:
        total = check_carrier(self.carrier).num_resource_blocks
        most = total - checks.integer("first_block", self.first_block, 0, total - 1)
        object.__setattr__(
            self, "num_blocks", checks.integer("num_blocks", self.num_blocks or most, 1, most)
        )
        checks.instance("dmrs", self.dmrs, DMRS, "a DMRS")

    @property
    def blocks(self) -> range:
        return range(self.first_block, self.first_block + self.num_blocks)

    @property
    def num_subcarriers(self) -> int:
        return 12 * self.num_blocks

    @property
    def offset(self) -> int:
        """The subcarriers by which the allocation's centre lies above the carrier's."""
        return 6 * (self.blocks.start + self.blocks.stop - self.carrier.num_resource_blocks)

    @property
    def data_symbols(self) -> tuple[int, ...]:
        return tuple(n for n in range(NUM_SYMBOLS) if n not in self.dmrs.symbols)

    @property
    def fft_size(self) -> int:
        """The smallest usual size that holds the allocation, with DC at the carrier's centre."""
        sizes = (FFT_UNIT * factor for factor in (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32))
        return next(size for size in sizes if size >= self.num_subcarriers + 2 * abs(self.offset))

    @property
    def prefixes(self) -> tuple[int, ...]:
        """Each symbol's cyclic prefix, in samples of `fft_size`."""
        pattern = (2 * self.carrier.prefixes)[:NUM_SYMBOLS]
        return tuple(prefix * self.fft_size // self.carrier.fft_size for prefix in pattern)

    @property
    def symbol_duration(self) -> float:
        """From the start of one symbol to that of the next, in seconds."""
        return (1 + self.prefixes[-1] / self.fft_size) / self.carrier.subcarrier_spacing

    @property
    def allocation(self) -> str:
        """`"edge"`, `"outer"` or `"inner"`, as clause 6.2.2 of TS 38.101-1 tells them apart."""
        total, count = self.carrier.num_resource_blocks, self.num_blocks
        room = min(self.blocks.start, total - self.blocks.stop)
        if count <= 2 and room == 0:
            return "edge"
        return "inner" if room >= max(1, count // 2) and count <= math.ceil(total / 2) else "outer"
