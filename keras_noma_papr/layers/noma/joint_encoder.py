"""What every encoder of several users' messages shares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.framed import FramingSource
from keras_noma_papr.layers.fit_guard import GuardsFit
from keras_noma_papr.ops.iq import Shape
from keras_noma_papr.ops.messages import check_bits_per_user, check_message_shape, check_num_symbols


class Table(NamedTuple):
    """The part of a codebook that lies on some of a block's real axes.

    Attributes:
        levels: `[m0, m1, ..., axes]`.
        indices: For each user, the index of each of its messages, unless that is the message.
    """

    levels: Tensor
    axes: slice
    indices: tuple[np.ndarray, ...] | None = None


class JointEncoder(GuardsFit, FramingSource):
    """Base of the layers from all users' messages `[..., U]` to I/Q symbols `[..., S, 2]`."""

    def __init__(self, bits_per_user: Sequence[int], num_symbols: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bits_per_user = check_bits_per_user(bits_per_user)
        self.num_symbols = check_num_symbols(num_symbols)

    @property
    def alphabets(self) -> tuple[int, ...]:
        return tuple(2**size for size in self.bits_per_user)

    def tables(self) -> list[Table]:
        """The codebook in parts with independent bits, which a receiver can detect apart."""
        raise NotImplementedError

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        check_message_shape(input_shape, len(self.bits_per_user))
        return (*input_shape[:-1], self.num_symbols, 2)
