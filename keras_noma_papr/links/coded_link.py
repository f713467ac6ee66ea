import types
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.sionna_bridge import sionna_phy
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.links.base import BitLayout, Link
from keras_noma_papr.ops.qam import checked_bits

__all__ = ["CodedLink"]


@register
class CodedLink(Link):
    """Any link inside Sionna's 5G LDPC code: information bits to their decoded logits.

    Each user has a code of its own, and an example is one codeword per user. A whole block counts
    as a symbol, so in `evaluation.error_rates` the `ser` and `user_ser` are block error rates.

    Args:
        link: The link that carries the codewords. It is shared, not copied: so are its SNR and
            its weights.
        code_rate: Information bits per coded bit, from 1/3 to 0.92 (from 1/5 for blocks of up to
            3,840 information bits): one number, or one per user.
        uses_per_codeword: How many of the link's examples a codeword fills. In fading each has its
            own channel, so more of them bring diversity.
        iterations: Of belief propagation.

    >>> coded = CodedLink(OFDMLink(snr_db=11), code_rate=1 / 2, uses_per_codeword=2)
    >>> bits = coded.random_bits(8, seed=0)
    >>> bits.shape, float(BitErrorRate()(bits, coded(bits)))
    ((8, 144), 0.0)
    """

    def __init__(
        self,
        link: Link,
        code_rate: float | Sequence[float] = 0.5,
        uses_per_codeword: int = 1,
        iterations: int = 20,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.link = checks.instance("link", link, Link, "a link, such as OFDMLink()")
        self.uses_per_codeword = checks.integer("uses_per_codeword", uses_per_codeword)
        self.iterations = checks.integer("iterations", iterations)
        lengths = [bits * uses_per_codeword for bits in link.layout.bits_per_user]
        rates = [checks.number("code_rate", rate, 0.2, 0.92) for rate in np.ravel(code_rate)]
        if len(rates) not in (1, len(lengths)):
            what = f"one number, or one for each of the {len(lengths)} users"
            raise ValueError(checks.expected("code_rate", what, code_rate))
        self.code_rate = tuple(np.resize(rates, len(lengths)).tolist())
        sizes = tuple(round(rate * n) for rate, n in zip(self.code_rate, lengths, strict=True))
        self.layout = BitLayout(sizes, sizes)
        self.needs = tuple(sorted({*link.needs, "noise_power"}))  # a decoder needs scaled logits
        codes = zip(sizes, lengths, link.layout.bits_per_symbol, strict=True)
        # Inside a plain object, Keras neither wraps nor saves Sionna's blocks.
        self.sionna = types.SimpleNamespace(decoders=[self._decoder(*code) for code in codes])
        self.compile()

    def _decoder(self, size: int, length: int, bits_per_symbol: int) -> Any:
        ldpc = sionna_phy().fec.ldpc
        try:
            encoder = ldpc.LDPC5GEncoder(size, length, bits_per_symbol, precision="single")
        except ValueError as error:
            raise ValueError(
                "Expected `code_rate` and `uses_per_codeword` to give a 5G LDPC code, of 12 to "
                f"8,448 information bits. Received: {size} of {length} bits. {error}"
            ) from error
        options = {"num_iter": self.iterations, "hard_out": False, "precision": "single"}
        return ldpc.LDPC5GDecoder(encoder, **options)

    @property
    def channel(self) -> Any:  # type: ignore[override]
        return self.link.channel

    @property
    def rate(self) -> float:
        """Information bits per channel use."""
        return self.link.rate * self.num_bits / (self.link.num_bits * self.uses_per_codeword)

    def propagate(self, bits: Tensor, training: bool = False) -> Any:
        self.layout.check(bits)
        blocks = self.layout.by_user(checked_bits(bits))
        parts = zip(self.sionna.decoders, blocks, self.link.layout.bits_per_user, strict=True)
        rows = [ops.reshape(decoder.encoder(block), (-1, size)) for decoder, block, size in parts]
        return self.link.propagate(ops.concatenate(rows, axis=-1), training)

    def detect(self, arrived: Any, training: bool = False) -> Tensor:
        logits = self.link.layout.by_user(self.link.detect(arrived, training))
        parts = zip(self.sionna.decoders, logits, strict=True)
        return ops.concatenate([_decode(decoder, rows) for decoder, rows in parts], axis=-1)

    def on_snr_change(self) -> None:
        self.link.on_snr_change()

    def calibrate(self) -> None:
        self.link.calibrate()

    def learned_layers(self) -> list[keras.Layer]:
        return self.link.learned_layers()

    def replace(self, **changes: Any) -> Self:
        """A new coded link around a copy of the link, with some of its own arguments changed."""
        link = changes.pop("link") if "link" in changes else self.link.replace()
        return type(self)(**{**self.arguments(), "link": link, **changes})


def _decode(decoder: Any, logits: Tensor) -> Tensor:
    logits = ops.reshape(logits, (-1, decoder.encoder.n))
    # The decoder's clipping would turn NaN into a plausible number.
    return ops.where(ops.any(ops.isnan(logits), -1, keepdims=True), np.nan, decoder(logits))
