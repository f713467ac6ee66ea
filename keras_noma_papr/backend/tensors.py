"""The few things that `keras.ops` cannot say or do, for each backend."""

import functools
import sys
from typing import Any

import keras
from keras import ops

Tensor = Any

# A base class that lets `tf.saved_model.save` find the variables of an object that is no layer.
Trackable: Any = object
if keras.backend.backend() == "tensorflow":
    Trackable = sys.modules["tensorflow"].__internal__.tracking.AutoTrackable


def is_concrete(x: Tensor) -> bool:
    """Whether Python can read `x` now without stalling an accelerator or breaking a trace."""
    backend = keras.backend.backend()
    if backend == "tensorflow":
        return hasattr(x, "numpy") and sys.modules[backend].executing_eagerly()
    if backend == "jax":
        return not isinstance(x, sys.modules[backend].core.Tracer)
    return x.device.type == "cpu" and not sys.modules[backend].compiler.is_compiling()


def is_traced(value: Any) -> bool:
    """Whether `value` is a tensor of a function that is being compiled, and has no value yet."""
    backend = keras.backend.backend()
    return backend != "torch" and ops.is_tensor(value) and not is_concrete(value)


def require(valid: Tensor, x: Tensor, message: str) -> Tensor:
    """`x` where `valid`. Elsewhere it raises, or gives NaN in compiled code, which cannot."""
    if not is_concrete(valid):
        return ops.where(valid, x, float("nan"))
    if not ops.all(valid):
        raise ValueError(message)
    return x


def from_parts(real: Tensor, imaginary: Tensor) -> Tensor:
    """`ops.view_as_complex` without its casts and complex arithmetic, which cost several passes."""
    backend = keras.backend.backend()
    module = sys.modules[backend]
    return (module.lax if backend == "jax" else module).complex(real, imaginary)


def is_inferring_shapes() -> bool:
    """Whether this is the pass without data in which Keras on PyTorch finds the shapes."""
    return keras.backend.backend() == "torch" and ops.zeros(()).is_meta


def has_accelerator() -> bool:
    if keras.backend.backend() == "torch":  # not cached: it changes while shapes are inferred
        return ops.zeros(()).device.type not in ("cpu", "meta")
    return _lists_accelerator()


@functools.cache
def _lists_accelerator() -> bool:
    return not keras.distribution.list_devices()[0].startswith("cpu")


def read(variable: keras.Variable) -> Any:
    """A variable as a float or a tuple, in the fewest digits, so that 16.3 reads back as 16.3.

    While a function is being traced, it is a tensor.
    """
    if (
        keras.backend.backend() == "tensorflow"
        and not sys.modules["tensorflow"].executing_eagerly()
    ):
        return ops.convert_to_tensor(variable)
    value = ops.convert_to_numpy(variable)
    return tuple(float(str(v)) for v in value) if value.ndim else float(str(value))
