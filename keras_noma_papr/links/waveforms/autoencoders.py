"""The two autoencoders of Huleihel et al."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.links.waveforms.base import Coder, Grid, Waveform
from keras_noma_papr.links.waveforms.networks import ConvolutionalNetwork, dense_network
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.ofdm import demodulate, modulate

__all__ = ["ConvolutionalAutoencoder", "DenseAutoencoder"]

# The last dense layer grows with the square of the subcarriers: 23 million weights at this size.
MAX_SUBCARRIERS = 512


class AutoencoderHalf(keras.layers.Layer):
    """Subcarriers to subcarriers through a network, which sees samples if given `oversampling`."""

    def __init__(self, network: keras.Layer, oversampling: int | None, has_skip: bool) -> None:
        super().__init__(autocast=False)
        self.network, self.oversampling, self.has_skip = network, oversampling, has_skip
        self.built = True

    def call(self, subcarriers: Tensor, noise_power: Tensor = None) -> Any:
        x = modulate(subcarriers, self.oversampling) if self.oversampling else subcarriers
        y = ops.cast(self.network(ops.reshape(x, (-1, *x.shape[-2:]))), "float32")
        y = ops.reshape(y, (*ops.shape(x)[:-2], y.shape[-1] // 2, 2))
        if self.has_skip:
            y = subcarriers + y
        elif self.oversampling:
            y = demodulate(y, self.oversampling)
        return y if noise_power is None else (y, noise_power)


@dataclasses.dataclass(frozen=True)
class _Autoencoder(Waveform):
    as_published: bool = dataclasses.field(default=False, kw_only=True)

    def _network(self, length: int, last: keras.Layer, is_encoder: bool) -> keras.Layer:
        """A built layer from I/Q `[B, length, 2]` through the `last` dense layer."""
        raise NotImplementedError

    def _half(self, grid: Grid, oversampling: int | None) -> AutoencoderHalf:
        count = checks.integer("num_subcarriers", grid.num_subcarriers, 1, MAX_SUBCARRIERS)
        length = count * (oversampling or 1)
        if self.as_published:
            last = keras.layers.Dense(2 * length)
        else:  # a dense layer followed by the filter is just a smaller dense layer
            last = keras.layers.Dense(2 * count, kernel_initializer="zeros")
        network = self._network(length, last, is_encoder=oversampling is not None)
        return AutoencoderHalf(network, oversampling, has_skip=not self.as_published)

    def encoder(self, grid: Grid) -> Coder:
        return self._half(grid, grid.oversampling)

    def decoder(self, grid: Grid) -> Coder:
        return self._half(grid, None)


@register
@dataclasses.dataclass(frozen=True)
class ConvolutionalAutoencoder(_Autoencoder):
    """The CAE of Huleihel et al., Fig. 3 and Table I, for up to 512 subcarriers.

    The encoder reads the oversampled symbol and the decoder the subcarriers. Each is two
    convolutions with SELU and batch normalisation, and then a dense layer.

    Args:
        as_published: Table I to the letter: I and Q end to end in one channel, padding 2, and a
            dense layer that makes samples for the filter. By default I and Q are two channels, the
            filter is folded into the dense layer, and each network adds to its input a correction
            that starts at zero. That learns in a small fraction of the steps.
    """

    def _network(self, length: int, last: keras.Layer, is_encoder: bool) -> keras.Layer:
        widths = (13, 11) if is_encoder else (11, 13)
        channels, padding = (1, 2) if self.as_published else (2, 1)
        return ConvolutionalNetwork(length, channels, widths, padding, last)


@register
@dataclasses.dataclass(frozen=True)
class DenseAutoencoder(_Autoencoder):
    """The paper's fully connected autoencoder: the CAE with dense layers for its convolutions.

    Args:
        units: The widths of the hidden layers, on each side.
        as_published: As in `ConvolutionalAutoencoder`.
    """

    units: Sequence[int] = (2500, 3500)

    def __post_init__(self) -> None:
        for width in checks.sequence("units", self.units, "one width per hidden layer"):
            checks.integer("units", width, 1, 16_384)

    def _network(self, length: int, last: keras.Layer, is_encoder: bool) -> keras.Layer:
        return dense_network(length, self.units, last)
