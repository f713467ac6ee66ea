"""The networks inside the autoencoders. Both map I/Q `[B, length, 2]` to a dense layer's output."""

from collections.abc import Callable, Sequence

import keras
from keras import ops

from keras_noma_papr.backend.tensors import Tensor

KERNEL_SIZE = 3

# Keras's 0.99 would leave the statistics far behind after a short training.
MOMENTUM = 0.95


def dense_network(length: int, widths: Sequence[int], last: keras.Layer) -> keras.Sequential:
    layers = [keras.Input((length, 2)), keras.layers.Flatten()]
    for width in widths:
        layers += [keras.layers.Dense(width, "selu"), keras.layers.BatchNormalization(-1, MOMENTUM)]
    return keras.Sequential([*layers, last])


class ConvolutionalNetwork(keras.layers.Layer):
    """Convolutions with SELU and batch normalisation, and then the `last` dense layer.

    It works on `[channels, time, batch]`. With a dozen channels, that keeps every sum on long
    rows, which is three times as fast on a CPU as `Conv1D`.

    With `fold`, the same two mixes of the channels are also taken at every position, and folded
    into the output. The dense layer could learn that itself, but must do so anew for each one.
    """

    def __init__(
        self,
        length: int,
        channels: int,
        widths: Sequence[int],
        padding: int,
        last: keras.Layer,
        fold: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.channels, self.padding, self.last, self.fold = channels, padding, last, fold
        self.kernels, self.biases, self.normalizations = [], [], []
        length = 2 * length // channels
        for width in widths:
            self.kernels.append(self.add_weight((KERNEL_SIZE, channels, width), "lecun_normal"))
            self.biases.append(self.add_weight((width, 1), "zeros"))
            self.normalizations.append(keras.layers.BatchNormalization(0, MOMENTUM))
            self.normalizations[-1].build((width, None))
            channels = width
            length = length + 2 * padding - KERNEL_SIZE + 1
        last.build((None, channels * length))
        self.mixes = self.add_weight((2, channels), "zeros") if fold else None
        self.built = True

    def call(self, signal: Tensor) -> Tensor:
        length = 2 * signal.shape[1] // self.channels
        x = ops.transpose(signal, (2, 1, 0))
        for kernel, bias, normalize in zip(
            self.kernels, self.biases, self.normalizations, strict=True
        ):
            _, channels, width = kernel.shape
            x = ops.reshape(x, (channels, length, -1))
            x = ops.pad(x, [(0, 0), (self.padding, self.padding), (0, 0)])
            length += 2 * self.padding - KERNEL_SIZE + 1
            shifts = ops.concatenate([x[:, tap : tap + length] for tap in range(KERNEL_SIZE)])
            taps = ops.transpose(ops.reshape(kernel, (-1, width)))
            x = ops.matmul(taps, ops.reshape(shifts, (KERNEL_SIZE * channels, -1)))
            x = normalize(ops.selu(x + bias))
        y = self.last(ops.transpose(ops.reshape(x, (width * length, -1))))
        if self.fold is None:
            return y
        # Stacking, because one transpose of all three axes here crashes the LiteRT converter.
        parts = ops.unstack(ops.reshape(ops.matmul(self.mixes, x), (2, length, -1)))
        mixed = ops.stack([ops.transpose(part) for part in parts], axis=-1)
        folded = ops.reshape(self.fold(ops.cast(mixed, "float32")), (-1, y.shape[-1]))
        return ops.cast(y, "float32") + folded
