import dataclasses
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.power_normalization import PowerNormalization
from keras_noma_papr.ops.envelope import clip
from keras_noma_papr.ops.iq import nonzero
from keras_noma_papr.ops.ofdm import demodulate, modulate
from keras_noma_papr.waveforms.base import Coder, PlainOFDM, TransmitterOnly, Waveform
from keras_noma_papr.waveforms.dft_spread import DFTSpread
from keras_noma_papr.waveforms.grid import Grid
from keras_noma_papr.waveforms.learned.stage import Network

# The stored factor is measured on a sample, which fixes the EVM within about 1%.
BUDGET_SHARE = 0.975


@register
@dataclasses.dataclass(frozen=True)
class LearnedClipping(TransmitterOnly):
    """Lowers the peaks for an unmodified standard receiver, within an EVM budget.

    Each pass has the transforms of one of `ClipAndFilter`, but its own learned level and step, and
    remembers what earlier passes cut off, as a primal-dual solver would. One stored factor scales
    the change so that it uses 97.5% of the budget. `design.train_transmitter` trains it.

    Args:
        evm: The RMS error vector magnitude before the amplifier, as a share. TS 38.104 allows
            0.175 for QPSK in all, so leave some for the amplifier.
        passes: The number of passes, each with five weights.
        base: The waveform that the receiver expects: `PlainOFDM()` or a `DFTSpread`.

    >>> round(evaluation.evm(OFDMLink(LearnedClipping(evm=0.08), input_backoff_db=40)), 2)
    0.08
    """

    evm: float = 0.175
    passes: int = 3
    base: Waveform = dataclasses.field(default_factory=PlainOFDM)

    def __post_init__(self) -> None:
        checks.number("evm", self.evm, 0.005, 0.5)
        checks.integer("passes", self.passes, 1, 64)
        checks.instance("base", self.base, PlainOFDM | DFTSpread, "PlainOFDM() or a DFTSpread")

    def encoder(self, grid: Grid) -> Coder:
        return PeakCanceller(self, grid)


class PeakCanceller(Network):
    """Symbols `[..., N, 2]` of power 1 to subcarriers."""

    def __init__(self, waveform: LearnedClipping, grid: Grid, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.waveform = waveform
        self.grid = grid
        self.precode = waveform.base.encoder(grid)
        # About the level at which clipping this base once spends the budget.
        level = (0.9 if waveform.base == PlainOFDM() else 0.6) * (-np.log(waveform.evm)) ** 0.7
        start = [np.log(level), 0.3, 0.0, 1.0, 0.0]
        self.steps = self.add_trainable("steps", np.tile(start, waveform.passes))
        self.budget = PowerNormalization(power=(BUDGET_SHARE * waveform.evm) ** 2)

    def adapt(self, symbols: Tensor) -> None:
        """Stores the factor that spends the budget on `symbols`, a large sample."""
        self.budget.adapt(self._change(self.precode(symbols)))

    def call(self, symbols: Tensor) -> Tensor:
        clean = self.precode(symbols)
        return clean + self.budget(self._change(clean))

    def _change(self, clean: Tensor) -> Tensor:
        oversampling = self.grid.oversampling
        change = ops.zeros_like(clean)
        excess = 0.0
        energy = nonzero(ops.sum(clean * clean, axis=(-2, -1), keepdims=True))
        amplitude = ops.sqrt(energy / clean.shape[-2])  # PAPR is relative to the symbol's own power
        previous = change
        for weights in ops.unstack(ops.reshape(self.steps, (-1, 5))):
            log_level, memory, leak, log_step, momentum = ops.unstack(weights)
            x = modulate(clean + change, oversampling) + memory * excess
            excess = x - clip(x, ops.exp(log_level) * amplitude[..., 0])
            step = demodulate(excess, oversampling) * ops.exp(log_step)
            change, previous = (1 - leak) * change + momentum * previous - step, change
            # A share of the symbol itself would spend the budget and lower no PAPR.
            share = ops.sum(change * clean, axis=(-2, -1), keepdims=True) / energy
            change = change - clean * share
        return change
