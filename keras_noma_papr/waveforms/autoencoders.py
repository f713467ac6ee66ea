"""The two autoencoders of Huleihel et al."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.ofdm import demodulate, modulate
from keras_noma_papr.waveforms.base import Coder, OnBase, PlainOFDM, Waveform
from keras_noma_papr.waveforms.dft_spread import check_linear
from keras_noma_papr.waveforms.grid import Grid
from keras_noma_papr.waveforms.networks import ConvolutionalNetwork, dense_network

# The last dense layer grows with the square of the subcarriers: 23 million weights at this size.
MAX_SUBCARRIERS = 512

# Scales the dense layer, whose many weights would otherwise learn mostly noise.
DENSE_PACE = 0.015


class AutoencoderHalf(keras.layers.Layer):
    """The `base` waveform's encoder or decoder, and then a network that corrects or replaces it."""

    def __init__(self, base: Coder, network: keras.Layer, view: "_View", has_skip: bool) -> None:
        super().__init__(autocast=False)
        self.base, self.network, self.view, self.has_skip = base, network, view, has_skip
        self.built = True

    def call(self, values: Tensor, noise_power: Tensor = None) -> Any:
        if noise_power is None:
            return self._learned(self.base(values))
        symbols, noise_power = self.base(values, noise_power)
        return self._learned(symbols), noise_power

    def _learned(self, values: Tensor) -> Tensor:
        x = self.view.unfold(values)
        y = ops.cast(self.network(ops.reshape(x, (-1, *x.shape[-2:]))), "float32")
        y = ops.reshape(y, (*ops.shape(x)[:-2], y.shape[-1] // 2, 2))
        y = y if y.shape[-2] == self.view.count else self.view.fold(y)
        return values + y if self.has_skip else y


@dataclasses.dataclass(frozen=True)
class _View:
    """What a network reads: the encoder's oversampled symbol, or the decoder's `count` values."""

    count: int
    oversampling: int | None

    @property
    def length(self) -> int:
        return self.count * (self.oversampling or 1)

    def unfold(self, values: Tensor) -> Tensor:
        return modulate(values, self.oversampling) if self.oversampling else values

    def fold(self, x: Tensor) -> Tensor:
        return demodulate(x, self.oversampling) if self.oversampling else x

    def filtered_glorot(self, shape: Sequence[int], dtype: str | None = None) -> Tensor:
        """A kernel as large as Keras's default one for all the samples is, behind the filter."""
        limit = (6 / (shape[0] + 2 * self.length) / (self.oversampling or 1)) ** 0.5
        return keras.initializers.RandomUniform(-limit, limit)(shape, dtype)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Autoencoder(OnBase):
    as_published: bool = False
    fold_filter: bool = False
    base: Waveform = dataclasses.field(default_factory=PlainOFDM)

    def __post_init__(self) -> None:
        check_linear("base", self.base)

    def _network(self, view: _View, last: keras.Layer) -> keras.Layer:
        """A built layer from I/Q `[B, view.length, 2]` through the `last` dense layer."""
        raise NotImplementedError

    def _half(self, base: Coder, view: _View) -> AutoencoderHalf:
        count = checks.integer("num_subcarriers", view.count, 1, MAX_SUBCARRIERS)
        if self.as_published and self.fold_filter:
            last = keras.layers.Dense(2 * count, kernel_initializer=view.filtered_glorot)
        elif self.as_published:
            last = keras.layers.Dense(2 * view.length)
        else:  # a dense layer followed by the filter is just a smaller dense layer
            last = keras.layers.Dense(
                2 * count, lambda y: DENSE_PACE * y, kernel_initializer="zeros"
            )
        return AutoencoderHalf(
            base, self._network(view, last), view, has_skip=not self.as_published
        )

    def encoder(self, grid: Grid) -> Coder:
        return self._half(self.base.encoder(grid), _View(grid.num_subcarriers, grid.oversampling))

    def decoder(self, grid: Grid) -> Coder:
        return self._half(self.base.decoder(grid), _View(grid.num_subcarriers, None))


@register
@dataclasses.dataclass(frozen=True)
class ConvolutionalAutoencoder(_Autoencoder):
    """The CAE of Huleihel et al., Fig. 3 and Table I, for up to 512 subcarriers.

    The encoder reads the oversampled symbol and the decoder the subcarriers. Each is two
    convolutions with SELU and batch normalisation, and then a dense layer.

    Args:
        as_published: Table I to the letter: I and Q end to end in one channel, padding 2, and a
            dense layer that makes samples for the filter. By default I and Q are two channels, the
            filter is folded into the dense layer, part of that layer is shared by all positions,
            and each network adds to its input a correction that starts at zero. That learns in a
            small fraction of the steps.
        fold_filter: With `as_published`, the dense layer and the filter behind it are one smaller
            dense layer. That can represent the same functions, and halves the time of a step.
        base: The waveform that the networks start from: `PlainOFDM()` or a `DFTSpread`.
    """

    def _network(self, view: _View, last: keras.Layer) -> keras.Layer:
        widths = (13, 11) if view.oversampling else (11, 13)
        if self.as_published:
            return ConvolutionalNetwork(view.length, 1, widths, 2, last)
        return ConvolutionalNetwork(view.length, 2, widths, 1, last, view.fold)


@register
@dataclasses.dataclass(frozen=True)
class DenseAutoencoder(_Autoencoder):
    """The paper's fully connected autoencoder: the CAE with dense layers for its convolutions.

    Args:
        units: The widths of the hidden layers, on each side.
        as_published, fold_filter, base: As in `ConvolutionalAutoencoder`.
    """

    units: Sequence[int] = (2500, 3500)

    def __post_init__(self) -> None:
        super().__post_init__()
        units = checks.sequence("units", self.units, "one width per hidden layer")
        object.__setattr__(
            self, "units", tuple(checks.integer("units", n, 1, 16_384) for n in units)
        )

    def _network(self, view: _View, last: keras.Layer) -> keras.Layer:
        return dense_network(view.length, self.units, last)
