import dataclasses

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.envelope import magnitude
from keras_noma_papr.ops.iq import scaled
from keras_noma_papr.ops.ofdm import demodulate, modulate
from keras_noma_papr.waveforms.base import Coder, PlainOFDM, TransmitterOnly, Waveform
from keras_noma_papr.waveforms.dft_spread import check_linear
from keras_noma_papr.waveforms.grid import Grid


@register
@dataclasses.dataclass(frozen=True)
class MuLawCompanding(TransmitterOnly):
    """Compresses the amplitude `r` to `log(1 + mu r)`, and filters away what leaves the band.

    `r` counts from the RMS amplitude. After the filter no expander inverts the curve, so the
    receiver is that of the base; a link's `canceller` undoes the compression.

    Args:
        mu: A larger one compresses more.
        base: `PlainOFDM()`, or any of the DFT-spread waveforms.

    >>> link = OFDMLink(MuLawCompanding(mu=4))
    >>> bool(evaluation.papr_ccdf(link, 2000).at(0.01) < 7)  # plain OFDM has 10 dB
    True
    """

    mu: float = 4.0
    base: Waveform = dataclasses.field(default_factory=PlainOFDM)

    def __post_init__(self) -> None:
        checks.number("mu", self.mu, 0.01, 1e4)
        check_linear("base", self.base)

    def encoder(self, grid: Grid) -> Coder:
        precode = self.base.encoder(grid)

        def encode(symbols: Tensor) -> Tensor:
            x = modulate(precode(symbols), grid.oversampling)
            amplitude = magnitude(x)
            compressed = scaled(x, ops.log1p(self.mu * amplitude) / amplitude)
            return demodulate(compressed, grid.oversampling)

        return encode
