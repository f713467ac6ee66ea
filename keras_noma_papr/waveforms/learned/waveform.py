import dataclasses
from collections.abc import Sequence

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.qam import axis_levels
from keras_noma_papr.waveforms.base import Coder, Waveform
from keras_noma_papr.waveforms.grid import Grid
from keras_noma_papr.waveforms.learned.decoder import (
    EqualisingDecoder,
    ExtendedDecoder,
    LearnedDecoder,
)
from keras_noma_papr.waveforms.learned.encoder import LearnedEncoder
from keras_noma_papr.waveforms.ring import Ring, check_extension

MIN_SUBCARRIERS = 12  # one resource block

# Where training starts: the working signal's taper, and what each unit of extension adds to tapers.
MATCHED_TAPER, TAPER_PER_EXTENSION = 0.3, 1.5


@register
@dataclasses.dataclass(frozen=True)
class LearnedWaveform(Waveform):
    """DFT-spread OFDM with a learned taper, transmitter network and receiver network.

    Both networks read a window of neighbouring symbols, de-rotated by the phase of the middle one.
    So they are equivariant to rotations by 90 degrees, and the weights fit any number of
    subcarriers from 12 up. Untrained, it is tapered DFT-spread OFDM.
    `design.train_to_specification` trains it.

    Args:
        encoder_width: The size of the transmitter's state at each symbol time.
        encoder_stages: How often the transmitter corrects the signal and limits it to the band.
        decoder_width: The size of the receiver's state at each symbol time.
        decoder_stages: How often the receiver refines its decisions.
        taper: Training starts from the gain `exp(taper * cos(2 pi f))` across the band.
        levels: The values that I and Q of a symbol can take, if not those of square QAM.
        extension: The share of the subcarriers beyond the number of symbols, at most 1/2.
        decision_feedback: Lets the receiver cancel multipath too. It needs an `extension`.

    >>> link = OFDMLink(LearnedWaveform(8, 1, 8, 1), num_subcarriers=12)
    >>> tuple(link.transmitter(link.random_bits(3)).shape)
    (3, 48, 2)
    """

    encoder_width: int = 32
    encoder_stages: int = 2
    decoder_width: int = 32
    decoder_stages: int = 3
    taper: float = 0.4
    levels: Sequence[float] | None = None
    extension: float = 0.0
    decision_feedback: bool = False

    def __post_init__(self) -> None:
        for side in ("encoder", "decoder"):
            checks.integer(f"{side}_width", getattr(self, f"{side}_width"), 1, 1024)
            checks.integer(f"{side}_stages", getattr(self, f"{side}_stages"), 1, 64)
        checks.number("taper", self.taper, 0, 2)
        check_extension(self.extension)
        if self.decision_feedback and not (self.extension and self.decoder_stages > 1):
            what = "False without an `extension`, or with only one of `decoder_stages`"
            raise ValueError(checks.expected("decision_feedback", what, True))
        if self.levels is not None:
            what = "two or more different levels, symmetric about 0"
            given = checks.sequence("levels", self.levels, what)
            levels = sorted({checks.number("levels", level) for level in given})
            if len(levels) < 2 or not np.allclose(levels, np.negative(levels[::-1]), atol=1e-6):
                raise ValueError(checks.expected("levels", what, self.levels))
            object.__setattr__(self, "levels", tuple(levels))

    is_single_carrier = True

    def num_symbols(self, grid: Grid) -> int:
        return self._ring(grid).num_symbols

    def _ring(self, grid: Grid) -> Ring:
        count = checks.integer("num_subcarriers", grid.num_subcarriers, MIN_SUBCARRIERS)
        return Ring.extended(count, self.extension)

    def encoder(self, grid: Grid) -> Coder:
        taper = self.taper + TAPER_PER_EXTENSION * self.extension
        return LearnedEncoder(self.encoder_width, self.encoder_stages, taper, self._ring(grid))

    def decoder(self, grid: Grid) -> Coder:
        levels = self.levels or axis_levels(grid.bits_per_symbol).tolist()
        kind, starts = LearnedDecoder, [-self.taper, MATCHED_TAPER]
        if self.extension:
            kind = EqualisingDecoder if self.decision_feedback else ExtendedDecoder
            starts = [TAPER_PER_EXTENSION * self.extension] * 2
        return kind(self.decoder_width, self.decoder_stages, starts, levels, self._ring(grid))
