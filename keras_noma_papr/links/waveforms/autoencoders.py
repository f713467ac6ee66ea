"""The two autoencoders of Huleihel et al."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.links.waveforms.base import Coder, Grid, Waveform
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.ofdm import demodulate, modulate

__all__ = ["ConvolutionalAutoencoder", "DenseAutoencoder"]

# The dense layers grow with the square of the subcarriers: 29 million weights at this size.
MAX_SUBCARRIERS = 512


class _Coder(keras.layers.Layer):
    """Subcarriers to subcarriers, through a network that sees them at some oversampling."""

    def __init__(
        self, hidden: list[keras.Layer], grid: Grid, oversampling: int, as_published: bool
    ) -> None:
        super().__init__(autocast=False, name=type(self).__name__.strip("_").lower())
        count = checks.integer("num_subcarriers", grid.num_subcarriers, 1, MAX_SUBCARRIERS)
        self.oversampling, self.as_published = oversampling, as_published
        # A dense layer followed by the filter is just a smaller dense layer.
        size = count * max(1, oversampling) if as_published else count
        start = "glorot_uniform" if as_published else "zeros"
        self.network = keras.Sequential(
            [
                keras.Input((count * max(1, oversampling), 2)),
                *hidden,
                keras.layers.Flatten(),
                keras.layers.Dense(2 * size, kernel_initializer=start),
            ]
        )
        self.built = True

    def transform(self, subcarriers: Tensor) -> Tensor:
        x = modulate(subcarriers, self.oversampling) if self.oversampling else subcarriers
        y = ops.cast(self.network(ops.reshape(x, (-1, *x.shape[-2:]))), "float32")
        y = ops.reshape(y, (*ops.shape(x)[:-2], y.shape[-1] // 2, 2))
        if not self.as_published:
            return subcarriers + y
        return demodulate(y, self.oversampling) if self.oversampling else y


class _Encoder(_Coder):
    def call(self, symbols: Tensor) -> Tensor:
        return self.transform(symbols)


class _Decoder(_Coder):
    def call(self, subcarriers: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
        return self.transform(subcarriers), noise_power


def _activation() -> list[keras.Layer]:
    return [keras.layers.Activation("selu"), keras.layers.BatchNormalization(momentum=0.95)]


@register
@dataclasses.dataclass(frozen=True)
class ConvolutionalAutoencoder(Waveform):
    """The CAE of Huleihel et al., Fig. 3 and Table I, for up to 512 subcarriers.

    The encoder reads the oversampled symbol and the decoder the subcarriers. Each is two
    convolutions with SELU and batch normalisation, and then a dense layer.

    Args:
        as_published: Table I to the letter: I and Q end to end in one channel, padding 2, and a
            dense layer that makes samples for the filter. By default I and Q are two channels, the
            filter is folded into the dense layer, and each network adds to its input a correction
            that starts at zero. That learns in a small fraction of the steps.
    """

    as_published: bool = False

    def _hidden(self, widths: Sequence[int]) -> list[keras.Layer]:
        layers: list[Any] = []
        if self.as_published:
            layers += [keras.layers.Permute((2, 1)), keras.layers.Reshape((-1, 1))]
        for width in widths:
            padding = keras.layers.ZeroPadding1D(2 if self.as_published else 1)
            layers += [padding, keras.layers.Conv1D(width, 3), *_activation()]
        return layers

    def encoder(self, grid: Grid) -> Coder:
        return _Encoder(self._hidden((13, 11)), grid, grid.oversampling, self.as_published)

    def decoder(self, grid: Grid) -> Coder:
        return _Decoder(self._hidden((11, 13)), grid, 0, self.as_published)


@register
@dataclasses.dataclass(frozen=True)
class DenseAutoencoder(Waveform):
    """The paper's fully connected autoencoder: the CAE with dense layers for its convolutions.

    Args:
        units: The widths of the hidden layers, on each side.
        as_published: As in `ConvolutionalAutoencoder`.
    """

    units: tuple[int, ...] = (2500, 3500)
    as_published: bool = False

    def __post_init__(self) -> None:
        for width in checks.sequence("units", self.units, "one width per hidden layer"):
            checks.integer("units", width, 1, 16_384)

    def _hidden(self) -> list[keras.Layer]:
        blocks = ([keras.layers.Dense(width), *_activation()] for width in self.units)
        return [keras.layers.Flatten(), *(layer for block in blocks for layer in block)]

    def encoder(self, grid: Grid) -> Coder:
        return _Encoder(self._hidden(), grid, grid.oversampling, self.as_published)

    def decoder(self, grid: Grid) -> Coder:
        return _Decoder(self._hidden(), grid, 0, self.as_published)
