import dataclasses

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import repeat
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.envelope import clip
from keras_noma_papr.ops.fourier import for_fft
from keras_noma_papr.ops.iq import is_complex, nonzero, scaled, squared_magnitude, to_iq
from keras_noma_papr.ops.ofdm import demodulate, modulate
from keras_noma_papr.ops.units import from_db
from keras_noma_papr.waveforms.base import Coder, PlainOFDM, TransmitterOnly, Waveform
from keras_noma_papr.waveforms.dft_spread import check_linear
from keras_noma_papr.waveforms.grid import Grid


@register
@dataclasses.dataclass(frozen=True)
class ClipAndFilter(TransmitterOnly):
    """Clips the oversampled symbol, and filters away what that spreads outside the band.

    Args:
        clipping_ratio_db: The clipping level over the mean power. 1.58 is that of Huleihel et al.,
            and -20 is a hard limiter.
        passes: How often to clip and filter. Each further pass starts at the symbol's first power.
        base: The waveform to clip: `PlainOFDM()`, or any of the DFT-spread ones.
    """

    clipping_ratio_db: float = 1.58
    passes: int = 1
    base: Waveform = dataclasses.field(default_factory=PlainOFDM)

    def __post_init__(self) -> None:
        checks.number("clipping_ratio_db", self.clipping_ratio_db, -30, 60)
        checks.integer("passes", self.passes)
        check_linear("base", self.base)

    def encoder(self, grid: Grid) -> Coder:
        precode = self.base.encoder(grid)
        level = from_db(self.clipping_ratio_db / 2)

        def one_pass(x: Tensor) -> Tensor:
            return demodulate(clip(modulate(x, grid.oversampling), level), grid.oversampling)

        def encode(symbols: Tensor) -> Tensor:
            first = for_fft(precode(symbols))
            energy = _energy(first)

            def further_pass(x: Tensor) -> Tensor:
                return one_pass(scaled(x, ops.sqrt(energy / _energy(x))))

            if self.passes == 1:
                return to_iq(one_pass(first))
            return to_iq(repeat(further_pass, self.passes, first))

        return encode


def _energy(x: Tensor) -> Tensor:
    # On complex samples the product saves XLA two passes.
    powers = x * ops.conj(x) if is_complex(x) else squared_magnitude(x)
    return nonzero(ops.real(ops.sum(powers, axis=-1, keepdims=True)))
