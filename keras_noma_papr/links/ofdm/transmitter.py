from typing import Any

import keras

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import FramingSource
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.layers.model import Model
from keras_noma_papr.layers.power_normalization import PowerNormalization
from keras_noma_papr.links.base import BitLayout
from keras_noma_papr.links.waveforms.base import Grid, Waveform
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import Shape
from keras_noma_papr.ops.ofdm import modulate

__all__ = ["OFDMTransmitter"]


@register
class OFDMTransmitter(Model, FramingSource):
    """`link.transmitter`: bits `[B, K * m]` to I/Q samples of power 1, before back-off.

    If the waveform needs side information, it returns `(samples, side_information)`.

    Args:
        waveform: Supplies the encoder.
        grid: The link's sizes.
        mapper: A layer from bits to I/Q symbols, in place of QAM.
    """

    def __init__(
        self, waveform: Waveform, grid: Grid, mapper: keras.Layer | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.waveform, self.grid = waveform, grid
        num_bits = waveform.num_symbols(grid) * grid.bits_per_symbol
        self.layout = BitLayout((num_bits,), (grid.bits_per_symbol,))
        self.mapper = mapper or QAMMapper(grid.bits_per_symbol)
        self.encoder = waveform.encoder(grid)
        self.normalization = PowerNormalization()

    def input_specs(self) -> dict[str, keras.InputSpec]:
        return {"bits": keras.InputSpec("float32", (None, self.layout.num_bits))}

    def output_framing(self, shape: Shape) -> Framing:
        return self.grid.framing

    def map(self, bits: Tensor) -> Tensor:
        self.layout.check(bits)
        return self.mapper(bits)

    def encode(self, symbols: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The subcarriers before normalisation, and what the receiver must be told about them."""
        if "side_information" not in self.waveform.needs:
            return self.encoder(symbols), {}
        subcarriers, side_information = self.encoder(symbols)
        return subcarriers, {"side_information": side_information}

    def modulate(self, subcarriers: Tensor) -> Tensor:
        return modulate(subcarriers, self.grid.oversampling, self.grid.cyclic_prefix)

    def call(self, bits: Tensor) -> Tensor:
        subcarriers, told = self.encode(self.map(bits))
        samples = self.modulate(self.normalization(subcarriers))
        return (samples, *told.values()) if told else samples
