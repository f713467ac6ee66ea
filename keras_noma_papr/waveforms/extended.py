"""Single-carrier waveforms that give up some symbols for a smoother envelope."""

import dataclasses
from typing import ClassVar

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.waveforms.base import Coder, Waveform
from keras_noma_papr.waveforms.grid import Grid
from keras_noma_papr.waveforms.ring import Ring, check_extension


@dataclasses.dataclass(frozen=True)
class Extended(Waveform):
    """Base of the two. A subclass writes `window`, and says where in a symbol time I and Q lie."""

    extension: float
    taper: float

    # By sample of a symbol time, the factors on I and Q.
    places: ClassVar[tuple[tuple[int, int], ...]]

    def __post_init__(self) -> None:
        check_extension(self.extension)
        checks.number("taper", self.taper, 0, 5)

    def window(self, ring: Ring) -> np.ndarray:
        raise NotImplementedError

    def ring(self, grid: Grid) -> Ring:
        return Ring.extended(grid.num_subcarriers, self.extension)

    @property
    def needs(self) -> tuple[str, ...]:
        return ("noise_power",)

    is_single_carrier = True

    def num_symbols(self, grid: Grid) -> int:
        return self.ring(grid).num_symbols

    def shaping(self, grid: Grid) -> np.ndarray:
        window = self.window(self.ring(grid))
        return (window / np.sqrt(np.mean(window**2))).astype("float32")

    def encoder(self, grid: Grid) -> Coder:
        ring = self.ring(grid)
        window = self.shaping(grid)[:, None]
        impulses = 2 * np.array(self.places, "float32")  # each stands for both samples

        def encode(symbols: Tensor) -> Tensor:
            channels = ops.multiply(ops.reshape(symbols, (-1, ring.num_symbols, 1, 2)), impulses)
            subcarriers = ops.multiply(ring.from_channels(channels), window)
            return ops.reshape(subcarriers, (*ops.shape(symbols)[:-2], len(window), 2))

        return encode

    def decoder(self, grid: Grid) -> Coder:
        ring = self.ring(grid)
        window = self.shaping(grid)
        places = np.array(self.places, "float32")
        is_offset = any(self.places[1])

        def decode(subcarriers: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
            weights, error_power = ring.wiener(window, noise_power, is_offset)
            channels = ring.to_channels(subcarriers * weights[..., None], 2)
            symbols = sum(ops.unstack(ops.multiply(channels, places), axis=2))
            shape = (*ops.shape(subcarriers)[:-2], ring.num_symbols, 2)
            return ops.reshape(symbols, shape), error_power

        return decode


@register
@dataclasses.dataclass(frozen=True)
class ExtendedSpread(Extended):
    """DFT-spread OFDM with spectrum extension and frequency-domain spectral shaping (FDSS-SE).

    The DFT of `K` symbols is repeated across the `N` subcarriers. The receiver combines the copies
    with MMSE weights.

    Args:
        extension: `1 - K / N`, at most 1/2.
        taper: The window is `exp(taper * cos(2 pi f / K))` times the square root of a
            root-raised-cosine one, for `f` in subcarriers from the centre.

    >>> OFDMLink(ExtendedSpread(extension=1 / 4)).rate
    1.5
    """

    extension: float = 0.25
    taper: float = 0.3

    places = ((1, 1), (0, 0))

    def window(self, ring: Ring) -> np.ndarray:
        ripple = np.exp(self.taper * np.cos(2 * np.pi * ring.frequencies / ring.num_symbols))
        return ripple * np.sqrt(ring.root_raised_cosine)


@register
@dataclasses.dataclass(frozen=True)
class OffsetSpread(Extended):
    """DFT-spread offset QAM: Q follows half a symbol after I, so the envelope avoids zero.

    With QPSK this is offset QPSK. Up to a shift in frequency it is also pi/2-BPSK of `2 K` symbols
    with spectral shaping, truncated to `N` subcarriers; at an extension of 1/2, nothing is cut.
    The receiver is a widely linear MMSE equaliser.

    Args:
        extension: `1 - K / N`, at most 1/2.
        taper: The window is Gaussian, and falls to `exp(-taper)` at the edges of the band.

    >>> OFDMLink(OffsetSpread(extension=1 / 2)).rate
    1.0
    """

    extension: float = 0.4
    taper: float = 1.2

    places = ((1, 0), (0, 1))

    def window(self, ring: Ring) -> np.ndarray:
        return np.exp(-self.taper * (2 * ring.frequencies / ring.num_subcarriers) ** 2)
