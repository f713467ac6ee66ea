from collections.abc import Sequence
from typing import Any

import keras

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.model import Model
from keras_noma_papr.transmitters.codes import LDPC, codec_for
from keras_noma_papr.transmitters.records import BitLayout


@register
class DecodingReceiver(Model):
    """`link.receiver` of a coded link: what its `receiver` takes, to the information bits' logits.

    `coded_bits` and `bits_per_symbol` are those of all users, before decoding.
    """

    def __init__(
        self,
        receiver: Any,
        code: LDPC,
        coded_bits: Sequence[int],
        bits_per_symbol: Sequence[int],
        user: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.receiver, self.code, self.user = receiver, code, user
        self.coded_bits = tuple(coded_bits)
        self.bits_per_symbol = tuple(bits_per_symbol)
        self.codec = codec_for(code, BitLayout(self.coded_bits, self.bits_per_symbol))

    def input_specs(self) -> dict[str, keras.InputSpec]:
        first, *others = self.receiver.input_specs().items()
        return {"samples": first[1], **dict(others)}

    def call(self, samples: Tensor, **told: Tensor) -> Tensor:
        return self.codec.decode(self.user, self.receiver(samples, **told))

    def compute_output_spec(self, samples: Tensor, **told: Tensor) -> keras.KerasTensor:
        # Running it to find this would fail while a file loads, before its constants are set.
        return keras.KerasTensor((None, self.codec.layout.bits_per_user[self.user]))
