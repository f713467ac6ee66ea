from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import FramingSource
from keras_noma_papr.layers.mapper import QAMMapper
from keras_noma_papr.layers.model import Model
from keras_noma_papr.layers.power_normalization import PowerNormalization
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import Shape, multiply, pairs
from keras_noma_papr.transmitters.pilots import pilots_of
from keras_noma_papr.transmitters.records import BitLayout, Transmission
from keras_noma_papr.waveforms.base import Waveform
from keras_noma_papr.waveforms.grid import Grid


@register
class OFDMTransmitter(Model, FramingSource):
    """`link.transmitter`: bits to I/Q samples of power 1, before back-off.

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
        num_bits = grid.num_data_symbols * waveform.num_symbols(grid) * grid.bits_per_symbol
        self.layout = getattr(mapper, "layout", BitLayout((num_bits,), (grid.bits_per_symbol,)))
        self.mapper = mapper or QAMMapper(grid.bits_per_symbol)
        self.encoder = waveform.encoder(grid)
        self.normalization = PowerNormalization()
        self.pilots = pilots_of(waveform, grid)
        self.rotation = waveform.rotation(grid)

    def input_specs(self) -> dict[str, keras.InputSpec]:
        return {"bits": keras.InputSpec("float32", (None, self.layout.num_bits))}

    def output_framing(self, shape: Shape) -> Framing:
        return self.grid.framing

    def map(self, bits: Tensor) -> Tensor:
        """The symbols `[..., K]`, or in a slot `[..., data symbols, K]`."""
        self.layout.check(bits)
        symbols = self.mapper(bits)
        if self.grid.slot is None:
            return symbols
        shape = self.grid.num_data_symbols, self.waveform.num_symbols(self.grid), 2
        return ops.reshape(symbols, (*ops.shape(bits)[:-1], *shape))

    def rotate(self, symbols: Tensor) -> Tensor:
        return symbols if self.rotation is None else multiply(symbols, pairs(self.rotation))

    def encode(self, symbols: Tensor) -> tuple[Tensor, Tensor]:
        """The subcarriers before normalisation, and the side information or `None`."""
        encoded = self.encoder(self.rotate(symbols))
        return encoded if "side_information" in self.waveform.needs else (encoded, None)

    def undistorted(self, symbols: Tensor) -> Tensor:
        """The subcarriers that a classical decoder takes this transmitter to send."""
        plain = self.waveform.undistorted()
        if plain is self.waveform:
            return self.encode(symbols)[0]
        return plain.encoder(self.grid)(self.rotate(symbols))

    def with_pilots(self, subcarriers: Tensor) -> Tensor:
        """A slot's data symbols `[..., D, N]` to all its symbols. A single one stays as it is."""
        if self.grid.slot is None:
            return subcarriers
        pilots = pairs(self.pilots.on_subcarriers(self.grid.num_subcarriers))
        pilots = ops.broadcast_to(pilots, (*ops.shape(subcarriers)[:-3], *pilots.shape))
        order = np.argsort(self.grid.slot.data_symbols + self.pilots.symbols).astype("int32")
        return ops.take(ops.concatenate([subcarriers, pilots], axis=-3), order, axis=-3)

    def modulate(self, subcarriers: Tensor) -> Tensor:
        return self.grid.framing.modulate(self.with_pilots(subcarriers))

    def pilot_symbol(self) -> Tensor:
        """The samples `[1, T, 2]` of the separate pilot symbol of a link without a slot."""
        if self.grid.slot is not None:
            raise ValueError("Expected a link without a `slot`, since a slot holds its own pilots.")
        return self.modulate(ops.convert_to_tensor(pairs(self.pilots.values)))

    def send(self, bits: Tensor) -> Transmission:
        symbols = self.map(bits)
        encoded, side_information = self.encode(symbols)
        return Transmission(symbols, self.normalization(encoded), side_information)

    def samples_of(self, bits: Tensor) -> Tensor:
        return self.modulate(self.send(bits).subcarriers)

    def call(self, bits: Tensor) -> Tensor:
        sent = self.send(bits)
        samples = self.modulate(sent.subcarriers)
        return samples if sent.side_information is None else (samples, sent.side_information)
