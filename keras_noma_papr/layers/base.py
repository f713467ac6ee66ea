"""What all layers share."""

import numbers
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor, is_traced
from keras_noma_papr.configurable import Configurable
from keras_noma_papr.framed import Framed, upstream_framing
from keras_noma_papr.ops.iq import Shape, signal_shape, spec_in_form_of


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


class Layer(Configurable, keras.layers.Layer):
    """A layer that computes in float32 under any dtype policy, and derives its own config."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Sionna's blocks take the noise power by position, where Keras refuses a plain number.
        later = [np.asarray(x, "float32") if is_number(x) else x for x in args[1:]]
        return super().__call__(*args[:1], *later, **kwargs)

    def add_trainable(self, name: str, value: Any) -> keras.Variable:
        """A weight that starts at `value`."""
        return self._add_starting_at(value, name=name)

    def add_state(self, name: str, value: Any) -> keras.Variable:
        """A saved, untrained weight. Unlike an attribute, it can change without a retrace."""
        options = {"trainable": False, "autocast": False, "aggregation": "only_first_replica"}
        return self._add_starting_at(value, name=name, **options)

    def _add_starting_at(self, value: Any, **options: Any) -> keras.Variable:
        start = np.asarray(value, "float32")
        return self.add_weight(
            start.shape, lambda shape, dtype: keras.ops.convert_to_tensor(start, dtype), **options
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


class FramedLayer(Framed, SignalLayer):
    """Base of the signal layers that take their framing from upstream."""

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> Any:
        self.see(upstream_framing(signal))
        return super().compute_output_spec(signal, *args, **kwargs)

    def band_share(self, signal: Tensor) -> float:
        """The share of white noise that falls in the signal's occupied band."""
        self.look_upstream(self)
        framing = self.required_framing(signal_shape(signal))
        has_unused_bins = framing.num_subcarriers or framing.num_guard_carriers
        return (self.framing_of(signal) if has_unused_bins else framing).band_share


def check_constant(name: str, value: Any) -> None:
    """Refuses a constructor argument that the user expects the layer to follow."""
    if any(is_traced(part) or hasattr(part, "assign") for part in keras.tree.flatten(value)):
        what = f"a number. Give a variable or a traced tensor in the call: `layer(x, {name}=...)`"
        raise TypeError(checks.expected(name, what, value))


def on_leading_axes(name: str, values: Tensor, shape: tuple[Tensor, ...]) -> Tensor:
    """`values`, ready to broadcast against `shape` from the left, as Sionna aligns `no`."""
    pairs = zip(values.shape, shape, strict=False)
    known = [(a, b) for a, b in pairs if isinstance(a, int) and isinstance(b, int)]
    if len(values.shape) > len(shape) or any(a not in (1, b) for a, b in known):
        raise ValueError(
            f"Expected `{name}` to be a number, or to match the leading axes of the signal. "
            f"Received: shape={tuple(values.shape)}"
        )
    missing = len(shape) - len(values.shape)
    return keras.ops.reshape(values, (*keras.ops.shape(values), *[1] * missing))
