from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.noma.joint_encoder import JointEncoder, Table
from keras_noma_papr.ops.messages import checked_messages


@register
class AxisEncoder(JointEncoder):
    """Sends a classical constellation axis by axis, for blocks too long to list every codeword.

    Args:
        constellation: A `PowerDomain` or an `OrthogonalAccess`.

    >>> encoder = OrthogonalAccess().encoder(bits_per_user=(6, 6, 6), num_symbols=3)
    >>> tuple(encoder(np.array([[63, 0, 5]])).shape)
    (1, 3, 2)
    """

    def __init__(
        self, constellation: Any, bits_per_user: Sequence[int], num_symbols: int, **kwargs: Any
    ) -> None:
        super().__init__(bits_per_user, num_symbols, **kwargs)
        self.constellation = constellation
        self.axes = constellation.axes(self.bits_per_user, self.num_symbols)
        self.built = True

    def tables(self) -> list[Table]:
        return [
            Table(ops.convert_to_tensor(axis.levels[..., None]), slice(n, n + 1), axis.indices)
            for n, axis in enumerate(self.axes)
        ]

    def call(self, messages: Tensor) -> Tensor:
        messages = checked_messages(messages, self.alphabets)
        is_valid = messages >= 0
        users = ops.unstack(ops.cast(ops.where(is_valid, messages, 0.0), "int32"), axis=-1)
        levels = []
        for axis in self.axes:
            row = 0
            for own, indices, count in zip(users, axis.indices, axis.levels.shape, strict=True):
                row = row * count + ops.take(indices.astype("int32"), own)
            levels.append(ops.take(np.ravel(axis.levels), row))
        words = ops.where(ops.all(is_valid, -1, keepdims=True), ops.stack(levels, -1), np.nan)
        return ops.reshape(words, (*ops.shape(messages)[:-1], self.num_symbols, 2))
