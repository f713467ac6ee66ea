from typing import Any

import keras
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.base import Layer


class Network(Layer):
    """Base of the layers here, whose weights are all made by the constructor."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True

    def add_dense(self, inputs: int, outputs: int, gain: float) -> keras.layers.Dense:
        start = keras.initializers.RandomNormal(stddev=gain / inputs**0.5) if gain else "zeros"
        layer = keras.layers.Dense(outputs, kernel_initializer=start, dtype="float32")
        layer.build((None, inputs))
        return layer


class Stage(Network):
    """Adds features to the state of each symbol time, mixes it, and reads a correction from it.

    The correction starts at zero, so an untrained network changes nothing.
    """

    def __init__(self, num_features: int, width: int, num_outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_features, self.width, self.num_outputs = num_features, width, num_outputs
        self.read = self.add_dense(num_features, width, 0.7)
        self.expand = self.add_dense(width, 2 * width, 0.7)
        self.project = self.add_dense(width, width, 0.5)
        self.write = self.add_dense(width, 2 * num_outputs, 0)

    def call(self, features: Tensor, state: Tensor = None) -> tuple[Tensor, Tensor]:
        """Features `[B, N, F]` to I/Q corrections `[B, N, num_outputs, 2]`, and the new state."""
        update = self.read(ops.reshape(features, (-1, self.num_features)))
        state = ops.silu(update) if state is None else state + update
        # Without this bound, the products below would square a large state in every stage.
        bounded = state * ops.rsqrt(0.75 + 0.25 * ops.mean(state * state, axis=-1, keepdims=True))
        gate, value = ops.split(self.expand(bounded), 2, axis=-1)
        state = state + self.project(ops.silu(gate) * value)
        return ops.reshape(self.write(state), (-1, features.shape[1], self.num_outputs, 2)), state
