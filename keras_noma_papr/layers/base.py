"""What all layers share."""

from collections.abc import Iterator
from typing import Any, TypeVar

import keras
import numpy as np

from keras_noma_papr.configurable import Configurable
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.iq import Shape, signal_shape, spec_in_form_of

__all__ = ["SignalLayer"]

T = TypeVar("T")


class Layer(Configurable, keras.layers.Layer):
    """A layer that computes in float32 under any dtype policy, and derives its own config."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def add_state(self, name: str, value: Any) -> keras.Variable:
        """A saved, untrained weight. Unlike an attribute, it can change without a retrace."""
        value = np.asarray(value, "float32")
        return self.add_weight(
            shape=value.shape,
            initializer=lambda shape, dtype: keras.ops.convert_to_tensor(value, dtype),
            trainable=False,
            autocast=False,
            aggregation="only_first_replica",
            name=name,
        )


class SignalLayer(Layer):
    """Base of the layers that map a signal to a signal, in the form it was given.

    Write `call` as `in_form_of(signal, f(to_iq(signal)))`, and override `output_signal_shape` if
    the shape changes. Constructor arguments are saved from the attributes of the same names.
    """

    def build(self, input_shape: Shape) -> None:
        """Nothing to build: whether a shape includes the I/Q axis depends on the dtype."""

    def output_signal_shape(self, shape: Shape) -> Shape:
        """The output's shape for this input shape, both without the I/Q axis."""
        return shape

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return spec_in_form_of(signal, self.output_signal_shape(signal_shape(signal)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        dtype = "float32" if input_shape[-1] == 2 else "complex64"
        return self.compute_output_spec(keras.KerasTensor(input_shape, dtype)).shape


def find_layers(model: keras.Layer, kind: type[T]) -> Iterator[T]:
    """Every layer of this kind in `model`, however deeply nested."""
    # `Model.layers` stops at the first level, and plain layers have no public list at all.
    return (layer for layer in model._flatten_layers() if isinstance(layer, kind))
