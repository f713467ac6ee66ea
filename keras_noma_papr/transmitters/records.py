"""What a transmitter takes, and what it gives."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.messages import user_rows


class Transmission(NamedTuple):
    """The I/Q signals in a transmitter, before modulation. Without OFDM, both are the same.

    A precoding transmitter adds its `beams`, and the subcarriers of a precoded `pilot` symbol.
    """

    symbols: Tensor
    subcarriers: Tensor
    side_information: Tensor = None
    beams: Tensor = None
    pilot: Tensor = None


@dataclasses.dataclass(frozen=True)
class BitLayout:
    """How a row of bits divides into users, one after the other, and into their symbols."""

    bits_per_user: tuple[int, ...]
    bits_per_symbol: tuple[int, ...]

    @property
    def num_bits(self) -> int:
        return sum(self.bits_per_user)

    def random_bits(self, num_examples: int, seed: Any = None) -> np.ndarray:
        size = (checks.integer("num_examples", num_examples), -(-self.num_bits // 8))
        octets = np.random.default_rng(seed).integers(0, 256, size, np.uint8)
        return np.unpackbits(octets, axis=1, count=self.num_bits)

    def by_user(self, values: Tensor) -> list[Tensor]:
        """Divides one value per bit, `[..., num_bits]`, into each user's."""
        return user_rows(values, self.bits_per_user)

    def check(self, bits: Tensor) -> None:
        if tuple(bits.shape[-1:]) != (self.num_bits,):
            raise ValueError(
                f"Expected `bits` to have shape [batch, {self.num_bits}]. "
                f"Received: shape={tuple(bits.shape)}"
            )
