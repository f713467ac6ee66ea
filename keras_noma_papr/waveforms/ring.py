"""An OFDM symbol as a ring of `K` symbol times, whose spectrum fills `N` subcarriers.

Channels are `[B, K, C, 2]`, one for each sample in a symbol time. An even band has its centre half
a subcarrier below DC, which would turn every pulse by an angle that depends on `N`. Time signals
here have that turn taken out, so the same weights suit every `N`; in exchange they change sign
where the ring closes.
"""

import dataclasses
import math
from typing import Any, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.fourier import centred, dft_bins, inverse_dft_bins
from keras_noma_papr.ops.iq import multiply, pairs
from keras_noma_papr.ops.qam import MIN_NOISE_POWER

# Two samples a symbol hold the whole band up to here.
MAX_EXTENSION = 0.5


def check_extension(value: Any) -> float:
    return checks.number("extension", value, 0, MAX_EXTENSION)


@dataclasses.dataclass(frozen=True)
class Ring:
    num_subcarriers: int
    num_symbols: int

    @classmethod
    def extended(cls, num_subcarriers: int, extension: float) -> Self:
        """With this share of the subcarriers beyond the number of symbols."""
        fewest = math.ceil(num_subcarriers * MAX_EXTENSION)
        return cls(num_subcarriers, max(fewest, round(num_subcarriers * (1 - extension))))

    @property
    def frequencies(self) -> np.ndarray:
        """Of the subcarriers, from the centre of the band."""
        return np.arange(self.num_subcarriers) - (self.num_subcarriers - 1) / 2

    @property
    def closing_sign(self) -> int:
        return 1 if self.num_subcarriers % 2 else -1

    @property
    def root_raised_cosine(self) -> np.ndarray:
        """The window whose roll-off just fills the extension."""
        excess = self.num_subcarriers - self.num_symbols
        into_edge = np.maximum(abs(self.frequencies) - (self.num_symbols - excess) / 2, 0)
        return np.cos(np.pi / 2 * into_edge / max(excess, 1))

    def centring(self, oversampling: int, sign: int = 1) -> np.ndarray:
        """The I/Q factors that move the centre of the band to DC, or back with `sign=-1`."""
        size = self.num_symbols * oversampling
        is_even = self.closing_sign < 0
        return pairs(np.exp(1j * sign * np.pi * is_even * np.arange(size) / size))

    def to_channels(self, subcarriers: Tensor, oversampling: int) -> Tensor:
        """From subcarriers `[..., N, 2]`. The samples must be at least as many as those."""
        count = self.num_symbols
        bins = centred(self.num_subcarriers)
        samples = inverse_dft_bins(subcarriers, bins, oversampling * count, count**-0.5)
        return ops.reshape(
            multiply(samples, self.centring(oversampling)), (-1, count, oversampling, 2)
        )

    def from_channels(self, channels: Tensor) -> Tensor:
        """The inverse of `to_channels`. It drops all that lies outside the band.

        The spectrum of a single channel repeats every `K` subcarriers, and so fills the band.
        """
        count = self.num_symbols
        oversampling = channels.shape[2]
        if count * oversampling < self.num_subcarriers:
            return self.from_channels(ops.concatenate([2 * channels, ops.zeros_like(channels)], 2))
        samples = ops.reshape(channels, (-1, count * oversampling, 2))
        turned = multiply(samples, self.centring(oversampling, -1))
        return dft_bins(turned, centred(self.num_subcarriers), count**-0.5 / oversampling)

    def wiener(
        self, window: np.ndarray, noise_power: Tensor, is_offset: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The weights `[..., N]` of the unbiased MMSE estimate of the symbols, and its error power.

        They combine the two subcarriers that carry the same value: those `K` apart, or for offset
        symbols those that mirror each other about half the symbol rate.
        """
        own = self.frequencies
        other = own - np.where(own > 0, 1, -1) * self.num_symbols
        index = np.round((-other if is_offset else other) - own[0]).astype("int32")
        is_inside = ((index >= 0) & (index < len(own))).astype("float32")
        matched = ops.divide(window, ops.maximum(noise_power, MIN_NOISE_POWER))
        snr = ops.multiply(matched, window)
        paired = snr + ops.multiply(ops.take(snr, index % len(own), axis=-1), is_inside)
        bias = ops.sum(snr / (1 + paired), axis=-1, keepdims=True)
        error = ops.sum(snr / paired / (1 + paired), axis=-1, keepdims=True)
        return matched / (1 + paired) * (self.num_symbols / bias), error / bias
