"""NOMA blocks onto OFDM subcarriers, and off them again."""

from typing import Any

from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.iq import Shape, in_form_of, signal_length, to_iq
from keras_noma_papr.ops.messages import check_num_symbols


@register
class SubcarrierMapper(SignalLayer):
    """`K` blocks of `S` symbols `[..., K, S]` to subcarriers `[..., K * S]`, block after block.

    >>> blocks = SuperpositionEncoder((4, 4), num_symbols=2)(np.zeros((8, 36, 2), "int32"))
    >>> tuple(SubcarrierMapper()(blocks).shape)
    (8, 72, 2)
    """

    def call(self, signal: Tensor) -> Tensor:
        x = to_iq(signal)
        count = self.output_signal_shape(x.shape[:-1])[-1]
        return in_form_of(signal, ops.reshape(x, (*ops.shape(x)[:-3], count, 2)))

    def output_signal_shape(self, shape: Shape) -> Shape:
        if len(shape) < 2:
            raise ValueError(f"Expected `signal` to have shape [..., K, S]. Received: {shape}")
        return (*shape[:-2], signal_length(shape[:-1]) * signal_length(shape))


@register
class SubcarrierDemapper(SignalLayer):
    """Every user's subcarriers `[..., U, K * S]` to blocks `[..., K, U, S]` for `SICNetDecoder`.

    Args:
        num_symbols: `S`, the encoder's.

    >>> tuple(SubcarrierDemapper(num_symbols=2)(np.ones((8, 3, 72), "complex64")).shape)
    (8, 36, 3, 2)
    """

    def __init__(self, num_symbols: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_symbols = check_num_symbols(num_symbols)

    def call(self, signal: Tensor) -> Tensor:
        x = to_iq(signal)
        num_blocks = self.output_signal_shape(x.shape[:-1])[-3]
        blocks = ops.reshape(x, (*ops.shape(x)[:-2], num_blocks, self.num_symbols, 2))
        return in_form_of(signal, ops.swapaxes(blocks, -4, -3))

    def output_signal_shape(self, shape: Shape) -> Shape:
        if len(shape) < 2 or signal_length(shape) % self.num_symbols:
            raise ValueError(
                "Expected `signal` to have shape [..., users, subcarriers], with a multiple of "
                f"num_symbols={self.num_symbols} subcarriers. Received: shape={tuple(shape)}"
            )
        return (*shape[:-2], signal_length(shape) // self.num_symbols, shape[-2], self.num_symbols)
