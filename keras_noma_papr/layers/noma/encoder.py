from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor, require
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.noma.joint_encoder import JointEncoder, Table
from keras_noma_papr.ops.codebooks import joint_codebook, superposition_axes
from keras_noma_papr.ops.constellations import look_up
from keras_noma_papr.ops.iq import TINY, to_iq
from keras_noma_papr.ops.messages import (
    MAX_BITS_PER_TABLE,
    checked_messages,
)

MAX_HIDDEN_WEIGHTS = 2**25


@register
class SuperpositionEncoder(JointEncoder):
    """All users' messages `[..., U]` to one learned block of I/Q symbols `[..., S, 2]`.

    This is the joint encoder of Ninkovic et al., section III. It learns a codeword for every
    combination of messages, with power exactly 1 over the whole codebook.

    Args:
        bits_per_user: The bits in each user's message, best channel first; at most 16 in all.
        num_symbols: `S`, at most 64. The paper's `n` is `2 * S`.
        hidden_units: By default the codewords are the weights, and start near Gray superposition,
            which avoids most poor local optima. Given a width, they come from a hidden layer on
            the one-hot messages, started at random, as in the paper.

    >>> encoder = SuperpositionEncoder(bits_per_user=(2, 3), num_symbols=2)
    >>> tuple(encoder(np.array([[3, 7]])).shape), tuple(encoder.codebook.shape)
    ((1, 2, 2), (4, 8, 2, 2))
    """

    def __init__(
        self,
        bits_per_user: Sequence[int],
        num_symbols: int = 1,
        hidden_units: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(bits_per_user, num_symbols, **kwargs)
        if (num_bits := sum(self.bits_per_user)) > MAX_BITS_PER_TABLE:
            what = (
                f"at most {MAX_BITS_PER_TABLE} bits in all, since a learned codebook has a row for "
                f"each of 2**{num_bits} combinations of messages; send several shorter blocks"
            )
            raise ValueError(checks.expected("bits_per_user", what, bits_per_user))
        self.hidden_units = hidden_units
        count, width = 2**num_bits, 2 * self.num_symbols
        if hidden_units is None:
            self.points = self.add_weight((count, width), "zeros", name="points")
            # Exact symmetry would be a saddle point, which noise is slow to leave.
            nudge = keras.initializers.RandomNormal(stddev=0.02)((count, width), "float32")
            gray = joint_codebook(superposition_axes(self.bits_per_user, self.num_symbols))
            self.points.assign(nudge + gray.reshape(count, width))
        else:
            units = checks.integer("hidden_units", hidden_units, 1, MAX_HIDDEN_WEIGHTS // count)
            self.hidden = self.add_weight((count, units), "glorot_uniform", name="hidden")
            self.kernel = self.add_weight((units, width), "glorot_uniform", name="kernel")
            self.bias = self.add_weight((width,), "zeros", name="bias")
        self.built = True

    def tables(self) -> list[Table]:
        return [Table(ops.reshape(self.codewords(), (*self.alphabets, -1)), slice(None))]

    def codewords(self) -> Tensor:
        """The codebook as a matrix `[M0 * M1 * ..., 2 * S]`."""
        if self.hidden_units is None:
            points = ops.convert_to_tensor(self.points)
        else:
            points = ops.matmul(ops.relu(self.hidden), self.kernel) + self.bias
        return points * ops.rsqrt(2 * ops.mean(ops.square(points)) + TINY)

    @property
    def codebook(self) -> Tensor:
        """I/Q codewords `[M0, M1, ..., S, 2]`. Assign your own, complex or I/Q, at any power."""
        return ops.reshape(self.codewords(), (*self.alphabets, self.num_symbols, 2))

    @codebook.setter
    def codebook(self, value: Tensor) -> None:
        if self.hidden_units is not None:
            raise ValueError("Expected an encoder without `hidden_units`, to assign its codebook.")
        points = to_iq(value, "codebook")
        shape = (*self.alphabets, self.num_symbols)
        if tuple(points.shape[:-1]) != shape:
            raise ValueError(
                f"Expected `codebook` to have shape {shape}, without the I/Q axis. "
                f"Received: shape={tuple(points.shape[:-1])}"
            )
        power = 2 * ops.mean(ops.square(points))
        error = "Expected `codebook` to be finite and to have some power."
        power = require((power > TINY) & ops.isfinite(power), power, error)
        self.points.assign(ops.reshape(points * ops.rsqrt(power), self.points.shape))

    def call(self, messages: Tensor) -> Tensor:
        messages = checked_messages(messages, self.alphabets)
        strides = np.cumprod((*self.alphabets[1:], 1)[::-1])[::-1]
        words = look_up(self.codewords(), ops.reshape(messages, (-1, len(strides))), strides)
        return ops.reshape(words, (*ops.shape(messages)[:-1], self.num_symbols, 2))
