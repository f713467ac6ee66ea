from typing import Any

import keras

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import FramingSource
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.layers.model import Model
from keras_noma_papr.layers.power_normalization import PowerNormalization
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import Shape
from keras_noma_papr.transmitters.records import BitLayout, Transmission
from keras_noma_papr.waveforms.base import Grid, Waveform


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
        self.layout = getattr(mapper, "layout", BitLayout((num_bits,), (grid.bits_per_symbol,)))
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

    def encode(self, symbols: Tensor) -> tuple[Tensor, Tensor]:
        """The subcarriers before normalisation, and the side information or `None`."""
        encoded = self.encoder(symbols)
        return encoded if "side_information" in self.waveform.needs else (encoded, None)

    def undistorted(self, symbols: Tensor) -> Tensor:
        """The subcarriers that a classical decoder takes this transmitter to send."""
        plain = self.waveform.undistorted()
        return (
            self.encode(symbols)[0] if plain is self.waveform else plain.encoder(self.grid)(symbols)
        )

    def modulate(self, subcarriers: Tensor) -> Tensor:
        return self.grid.framing.modulate(subcarriers)

    def send(self, bits: Tensor) -> Transmission:
        symbols = self.map(bits)
        encoded, side_information = self.encode(symbols)
        subcarriers = self.normalization(encoded)
        return Transmission(symbols, subcarriers, self.modulate(subcarriers), side_information)

    def call(self, bits: Tensor) -> Tensor:
        sent = self.send(bits)
        return (
            sent.samples if sent.side_information is None else (sent.samples, sent.side_information)
        )
