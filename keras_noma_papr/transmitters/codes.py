"""Channel codes. Like a waveform, a code is a recipe that a link fits to its own sizes."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.sionna_bridge import sionna_phy
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.framed import FramingSource
from keras_noma_papr.layers.model import Model
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import Shape
from keras_noma_papr.ops.qam import checked_bits
from keras_noma_papr.transmitters.records import BitLayout

# Of base graphs 1 and 2. Rates below 1/3 need the second.
MAX_INFORMATION_BITS, MAX_LOW_RATE_INFORMATION_BITS = 8448, 3840
LOWEST_CODE_RATE, HIGHEST_CODE_RATE = 0.2, 0.92


@register
@dataclasses.dataclass(frozen=True)
class LDPC(Configurable):
    """Sionna's 5G LDPC code with rate matching and bit interleaving, one for each user.

    A block that is too long for one codeword is split into equal ones. There is no CRC.

    Args:
        code_rate: Information bits per coded bit, from 1/5 to 0.92: one number, or one per user.
        uses_per_codeword: How many of the link's examples a codeword fills. In fading each has its
            own channel, so more of them bring diversity.
        iterations: Of belief propagation.
    """

    code_rate: float | Sequence[float] = 0.5
    uses_per_codeword: int = 1
    iterations: int = 20

    def __post_init__(self) -> None:
        rates = [
            checks.number("code_rate", rate, LOWEST_CODE_RATE, HIGHEST_CODE_RATE)
            for rate in np.ravel(self.code_rate)
        ]
        object.__setattr__(self, "code_rate", tuple(rates))
        checks.integer("uses_per_codeword", self.uses_per_codeword)
        checks.integer("iterations", self.iterations)


class Codec:
    """A code, fitted to the bits of a link. As a plain object, Keras neither wraps nor saves it."""

    def __init__(self, code: LDPC, coded: BitLayout) -> None:
        self.code, self.coded = code, coded
        lengths = [bits * code.uses_per_codeword for bits in coded.bits_per_user]
        if np.size(code.code_rate) not in (1, len(lengths)):
            what = f"one number, or one for each of the {len(lengths)} users"
            raise ValueError(checks.expected("code_rate", what, code.code_rate))
        rates = np.resize(code.code_rate, len(lengths)).tolist()
        self.decoders = list(map(self._decoder, rates, lengths, coded.bits_per_symbol))
        self.counts = [n // own.encoder.n for n, own in zip(lengths, self.decoders, strict=True)]
        sizes = tuple(n * own.encoder.k for n, own in zip(self.counts, self.decoders, strict=True))
        self.layout = BitLayout(sizes, sizes)

    def _decoder(self, rate: float, length: int, bits_per_symbol: int) -> Any:
        most = MAX_INFORMATION_BITS if rate >= 1 / 3 else MAX_LOW_RATE_INFORMATION_BITS
        fewest = math.ceil(rate * length / most)
        length //= next(n for n in itertools.count(fewest) if length % (n * bits_per_symbol) == 0)
        ldpc = sionna_phy().fec.ldpc
        size = round(rate * length)
        size = math.ceil(rate * length) if rate >= 1 / 3 > size / length else size
        try:
            encoder = ldpc.LDPC5GEncoder(size, length, bits_per_symbol, precision="single")
        except ValueError as error:
            raise ValueError(
                "Expected `code_rate` and `uses_per_codeword` to give a 5G LDPC code, of at least "
                f"12 information bits. Received: {size} of {length} bits. {error}"
            ) from error
        options = {"num_iter": self.code.iterations, "hard_out": False, "precision": "single"}
        return ldpc.LDPC5GDecoder(encoder, **options)

    def encode(self, bits: Tensor) -> Tensor:
        """Information bits to `uses_per_codeword` rows of the link's bits for each of theirs."""
        self.layout.check(bits)
        blocks = self.layout.by_user(checked_bits(bits))
        parts = zip(self.decoders, blocks, self.coded.bits_per_user, strict=True)
        rows = [
            ops.reshape(decoder.encoder(ops.reshape(block, (-1, decoder.encoder.k))), (-1, size))
            for decoder, block, size in parts
        ]
        return ops.concatenate(rows, axis=-1)

    def decode(self, user: int, logits: Tensor) -> Tensor:
        decoder = self.decoders[user]
        logits = ops.reshape(logits, (-1, decoder.encoder.n))
        # The decoder's clipping would turn NaN into a plausible number.
        decoded = ops.where(ops.any(ops.isnan(logits), -1, keepdims=True), np.nan, decoder(logits))
        return ops.reshape(decoded, (-1, self.layout.bits_per_user[user]))


@functools.lru_cache(maxsize=8)
def codec_for(code: LDPC, coded: BitLayout) -> Codec:
    """Shared by a link, its halves and its copies, since it takes a while to build."""
    return Codec(code, coded)


@register
class CodedTransmitter(Model, FramingSource):
    """`link.transmitter` of a coded link: information bits to samples."""

    def __init__(self, transmitter: Any, code: LDPC, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.transmitter, self.code = transmitter, code
        self.codec = codec_for(code, transmitter.layout)
        self.layout = self.codec.layout

    def input_specs(self) -> dict[str, keras.InputSpec]:
        bits = keras.InputSpec("float32", (None, self.layout.num_bits))
        return self.transmitter.input_specs() | {"bits": bits}

    def output_framing(self, shape: Shape) -> Framing:
        return self.transmitter.output_framing(shape)

    def call(self, bits: Tensor, **told: Tensor) -> Tensor:
        return self.transmitter(self.codec.encode(bits), **told)
