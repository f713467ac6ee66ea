"""Demodulation reference signals of a PUSCH: TS 38.211, clauses 5.2 and 6.4.1.1."""

import dataclasses
import math

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.configurable import Configurable, register

# Tables 6.4.1.1.3-3 and -4, for mapping type A and 14 symbols: by length, the later positions.
LATER_POSITIONS = {1: [(), (11,), (7, 11), (5, 8, 11)], 2: [(), (10,)]}

# By configuration type: port 0's subcarriers in a resource block.
TONES = {1: (0, 2, 4, 6, 8, 10), 2: (0, 1, 6, 7)}

# Tables 5.2.2.2-1 to -4, for group 0: the phases of the short sequences, in eighths of a turn.
SHORT_SEQUENCES = {
    6: "-3 -1 3 3 -1 -3",
    12: "-3 1 -3 -3 -3 3 -3 -1 1 1 1 -3",
    18: "-1 3 -1 -3 3 1 -3 -1 3 -3 -1 -1 1 1 1 -1 -1 -1",
    24: "-1 -3 3 -1 3 1 3 -1 1 -3 -1 -3 -1 1 3 -3 -1 -3 3 3 3 -3 -3 -3",
}

GOLD_REGISTER, GOLD_OFFSET = 31, 1600


@register
@dataclasses.dataclass(frozen=True)
class DMRS(Configurable):
    """The pilots of a slot: port 0, mapping type A, scrambling identity 0.

    Their symbols carry no data, and have the power of a data symbol.

    Args:
        additional_positions: 0 to 3 further positions in the slot, or at most 1 for `length=2`.
        config_type: 1 uses every second subcarrier, and 2 two in every six.
        length: 1 or 2 symbols at each position.
        first_symbol: 2 or 3.

    >>> standards.DMRS(additional_positions=2).symbols
    (2, 7, 11)
    """

    additional_positions: int = 1
    config_type: int = 1
    length: int = 1
    first_symbol: int = 2

    def __post_init__(self) -> None:
        checks.one_of("config_type", self.config_type, TONES)
        checks.one_of("first_symbol", self.first_symbol, (2, 3))
        most = len(LATER_POSITIONS[checks.one_of("length", self.length, LATER_POSITIONS)]) - 1
        most = min(most, 2) if self.first_symbol == 3 else most
        checks.integer("additional_positions", self.additional_positions, 0, most)

    @property
    def symbols(self) -> tuple[int, ...]:
        starts = self.first_symbol, *LATER_POSITIONS[self.length][self.additional_positions]
        return tuple(start + step for start in starts for step in range(self.length))

    def tones(self, num_blocks: int) -> np.ndarray:
        """The subcarriers that hold pilots, counted from the start of the allocation."""
        return np.add.outer(12 * np.arange(num_blocks), TONES[self.config_type]).ravel()

    def values(self, blocks: range, is_low_papr: bool) -> np.ndarray:
        """Complex pilots `[symbols, tones]` for these resource blocks of a carrier.

        They are the low-PAPR sequence of DFT-s-OFDM, or else the QPSK of CP-OFDM.
        """
        per_block = len(TONES[self.config_type])
        boost = math.sqrt(12 / per_block)
        if is_low_papr:
            checks.one_of("the DMRS config_type of DFT-s-OFDM", self.config_type, (1,))
            return boost * np.tile(
                low_papr_sequence(per_block * len(blocks)), (len(self.symbols), 1)
            )
        bits = np.array([_gold(2**17 * (n + 1), 2 * per_block * blocks.stop) for n in self.symbols])
        qpsk = (1 - 2.0 * bits.reshape(len(bits), -1, 2)) @ [1, 1j] / math.sqrt(2)
        return boost * qpsk[:, per_block * blocks.start :]


def low_papr_sequence(length: int) -> np.ndarray:
    """The base sequence of group 0: Zadoff-Chu from a length of 30 up."""
    n = np.arange(length)
    if length in SHORT_SEQUENCES:
        return np.exp(1j * np.pi / 4 * np.array(SHORT_SEQUENCES[length].split(), float))
    if length == 30:
        return np.exp(-1j * np.pi * (n + 1) * (n + 2) / 31)
    prime = next(p for p in range(length - 1, 1, -1) if all(p % k for k in range(2, p)))
    root = math.floor(prime / 31 + 0.5)
    m = n % prime
    return np.exp(-1j * np.pi * root * m * (m + 1) / prime)


def _gold(seed: int, length: int) -> np.ndarray:
    first = [1] + [0] * (GOLD_REGISTER - 1)
    second = [seed >> n & 1 for n in range(GOLD_REGISTER)]
    for n in range(GOLD_OFFSET + length - GOLD_REGISTER):
        first.append(first[n + 3] ^ first[n])
        second.append(second[n + 3] ^ second[n + 2] ^ second[n + 1] ^ second[n])
    return np.bitwise_xor(first, second)[GOLD_OFFSET:]
