import dataclasses

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import repeat
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.envelope import clip
from keras_noma_papr.ops.iq import multiply, pairs
from keras_noma_papr.ops.ofdm import demodulate, modulate
from keras_noma_papr.ops.qam import axis_levels
from keras_noma_papr.ops.units import from_db
from keras_noma_papr.waveforms.base import Coder, PlainOFDM, TransmitterOnly, Waveform
from keras_noma_papr.waveforms.dft_spread import check_linear
from keras_noma_papr.waveforms.grid import Grid

# Plain projections take hundreds of passes. A longer step than this would not converge.
STEP = 2.0

# A noise power at which the base's decoder inverts its encoder.
NO_NOISE = 1e-6


@register
@dataclasses.dataclass(frozen=True)
class ActiveConstellationExtension(TransmitterOnly):
    """Lowers the peaks by moving outer QAM points further out (ACE, after Krongold and Jones).

    Each pass clips the symbol, and keeps only the changes that take a point away from all its
    neighbours. So no distance shrinks, and the price is a higher mean power.

    Args:
        clipping_ratio_db: The clipping level over the power of the unextended symbol.
        passes: How often to clip and project.
        base: `PlainOFDM()`, or any of the DFT-spread waveforms.

    >>> link = OFDMLink(ActiveConstellationExtension())
    >>> bool(evaluation.papr_ccdf(link, 2000).at(0.01) < 7.5)  # plain OFDM has 10 dB
    True
    """

    clipping_ratio_db: float = 4.0
    passes: int = 16
    base: Waveform = dataclasses.field(default_factory=PlainOFDM)

    def __post_init__(self) -> None:
        checks.number("clipping_ratio_db", self.clipping_ratio_db, -30, 60)
        checks.integer("passes", self.passes)
        check_linear("base", self.base)

    def encoder(self, grid: Grid) -> Coder:
        if grid.bits_per_symbol % 2:
            what = "even, for active constellation extension"
            raise ValueError(checks.expected("bits_per_symbol", what, grid.bits_per_symbol))
        precode = self.base.encoder(grid)
        decode = self.base.decoder(grid)
        level = from_db(self.clipping_ratio_db / 2)
        rotation = self.base.rotation(grid)
        rotation = np.ones(1) if rotation is None else rotation
        turn, turn_back = pairs(rotation), pairs(rotation.conj())
        outer_edge = float(axis_levels(grid.bits_per_symbol)[-2:].mean())

        def encode(symbols: Tensor) -> Tensor:
            points = multiply(symbols, turn_back)
            outwards = ops.sign(points) * ops.cast(ops.abs(points) > outer_edge, "float32")

            def subcarriers_of(extension: Tensor) -> Tensor:
                return precode(multiply(points + extension * outwards, turn))

            def one_pass(extension: Tensor) -> Tensor:
                x = modulate(subcarriers_of(extension), grid.oversampling)
                cut = demodulate(clip(x, level) - x, grid.oversampling)
                change = multiply(decode(cut, ops.full((1,), NO_NOISE))[0], turn_back)
                return ops.relu(extension + STEP * change * outwards)

            return subcarriers_of(repeat(one_pass, self.passes, ops.zeros_like(points)))

        return encode
