from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import FramingSource
from keras_noma_papr.layers.model import Model
from keras_noma_papr.layers.noma.joint_encoder import JointEncoder
from keras_noma_papr.ops.messages import bits_to_messages, user_rows
from keras_noma_papr.transmitters.records import BitLayout, Transmission


@register
class NOMATransmitter(Model, FramingSource):
    """`link.transmitter`: all users' bits, user after user, to I/Q symbols of power 1.

    Args:
        encoder: Maps each block's messages to its `S` symbols.
        num_blocks: `K`. Each user sends `K` messages, and the output has `K * S` symbols.
        num_beams: With several, each of the encoder's users stands for one user in each beam.
    """

    def __init__(
        self, encoder: JointEncoder, num_blocks: int = 1, num_beams: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.encoder = encoder
        self.num_blocks = checks.integer("num_blocks", num_blocks)
        self.num_beams = checks.integer("num_beams", num_beams)
        sizes = tuple(size for size in encoder.bits_per_user for _ in range(num_beams))
        self.layout = BitLayout(tuple(num_blocks // num_beams * size for size in sizes), sizes)

    def input_specs(self) -> dict[str, keras.InputSpec]:
        return {"bits": keras.InputSpec("float32", (None, self.layout.num_bits))}

    def call(self, bits: Tensor) -> Tensor:
        self.layout.check(bits)
        sizes = self.encoder.bits_per_user
        leading = ops.shape(bits)[:-1]
        if self.num_blocks > 1:
            users = zip(user_rows(bits, sizes), sizes, strict=True)
            bits = ops.concatenate([ops.reshape(own, (-1, size)) for own, size in users], axis=1)
        symbols = self.encoder(bits_to_messages(bits, sizes))
        return ops.reshape(symbols, (*leading, self.num_blocks * self.encoder.num_symbols, 2))

    def send(self, bits: Tensor) -> Transmission:
        symbols = self(bits)
        return Transmission(symbols, symbols)

    def compute_output_spec(self, bits: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        self.layout.check(bits)
        return keras.KerasTensor((*bits.shape[:-1], self.num_blocks * self.encoder.num_symbols, 2))
