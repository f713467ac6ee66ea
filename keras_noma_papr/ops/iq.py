"""Signals are complex or I/Q outside, and I/Q inside. This is the one conversion.

A few functions also answer a complex signal in kind, to spare a conversion around an FFT.
"""

import keras
import numpy as np
from keras import ops

from keras_noma_papr.backend.compilation import is_under_xla
from keras_noma_papr.backend.export import is_portable_export
from keras_noma_papr.backend.tensors import Tensor, from_parts

Shape = tuple[int | None, ...]

# Powers below this count as zero. Its square still fits float32, which keeps gradients finite.
TINY = 1e-18


def is_complex(signal: Tensor) -> bool:
    return keras.backend.standardize_dtype(signal.dtype).startswith("complex")


def signal_shape(signal: Tensor, name: str = "signal") -> Shape:
    """The shape without the I/Q axis. Raises if `signal` is neither complex nor I/Q."""
    shape = tuple(signal.shape)
    dtype = keras.backend.standardize_dtype(signal.dtype)
    if dtype.startswith("complex") and shape:
        return shape
    if "float" in dtype and len(shape) > 1 and shape[-1] == 2:
        return shape[:-1]
    error = ValueError if "float" in dtype or "complex" in dtype else TypeError
    raise error(
        f"Expected `{name}` to be complex with shape [..., samples], or float with shape "
        "[..., samples, 2] for I and Q. Keras casts complex data to float unless the model starts "
        f'with `keras.Input(..., dtype="complex64")`. Received: shape={shape}, dtype={dtype}'
    )


def signal_length(shape: Shape) -> int:
    """The last axis of a signal's shape, for operations that must know it."""
    if not isinstance(shape[-1], int) or shape[-1] < 1:
        raise ValueError(
            "Expected `signal` to have a known, non-zero number of samples; give it in "
            f"`keras.Input`. Received: shape={tuple(shape)}"
        )
    return shape[-1]


def as_signal(signal: Tensor, name: str = "signal") -> Tensor:
    """A checked signal in single precision, still in the form it was given."""
    if not ops.is_tensor(signal):
        signal = ops.convert_to_tensor(signal)
    signal_shape(signal, name)
    if not is_complex(signal):
        return ops.cast(signal, "float32")
    _refuse_portable_export()
    return ops.cast(signal, "complex64")


def _refuse_portable_export() -> None:
    if is_portable_export():
        raise ValueError(
            "Expected I/Q signals in an export to LiteRT or ONNX, which have no complex numbers. "
            "Start the model with `keras.Input((samples, 2))`, leave `as_complex` off, and leave "
            "out any `SionnaChannel`; or export a SavedModel."
        )


def to_iq(signal: Tensor, name: str = "signal") -> Tensor:
    """A complex or I/Q signal as float32 `[..., samples, 2]`."""
    x = as_signal(signal, name)
    return ops.view_as_real(x) if is_complex(x) else x


def to_complex(iq: Tensor) -> Tensor:
    _refuse_portable_export()
    return from_parts(*ops.unstack(iq, axis=-1))


def pairs(values: np.ndarray) -> np.ndarray:
    """Complex NumPy constants of any shape as float32 I/Q."""
    return np.stack([values.real, values.imag], axis=-1).astype("float32")


def in_form_of(signal: Tensor, iq: Tensor) -> Tensor:
    """`iq` as a complex tensor of the dtype of `signal` if that is complex, or else unchanged."""
    if not is_complex(signal):
        return iq
    return ops.cast(iq if is_complex(iq) else to_complex(iq), signal.dtype)


def spec_in_form_of(signal: Tensor, shape: Shape) -> keras.KerasTensor:
    """The symbolic counterpart of `in_form_of`, for a result of this shape."""
    if is_complex(signal):
        return keras.KerasTensor(shape, signal.dtype)
    return keras.KerasTensor((*shape, 2), "float32")


def squared_magnitude(x: Tensor) -> Tensor:
    """`abs(x)**2` of a complex or I/Q signal, without the I/Q axis."""
    i, q = (ops.real(x), ops.imag(x)) if is_complex(x) else ops.unstack(x, axis=-1)
    return i * i + q * q


def scaled(x: Tensor, factor: Tensor) -> Tensor:
    """A complex or I/Q signal times a real factor that has no I/Q axis."""
    if is_complex(x):
        return from_parts(ops.real(x) * factor, ops.imag(x) * factor)
    return x * factor[..., None]


def multiply(x: Tensor, y: Tensor) -> Tensor:
    """The complex product of two signals of one form, broadcasting."""
    if ops.is_tensor(x) and is_complex(x):
        return x * y
    (a, b), (c, d) = (ops.unstack(ops.convert_to_tensor(z), axis=-1) for z in (x, y))
    i, q = a * c - b * d, a * d + b * c
    if is_under_xla():  # there a stack would compute all that is fused into it twice
        return ops.where(np.array([True, False]), i[..., None], q[..., None])
    return ops.stack([i, q], axis=-1)


def conjugate(x: Tensor) -> Tensor:
    return x * ops.convert_to_tensor([1.0, -1.0], "float32")


def divide(x: Tensor, y: Tensor) -> Tensor:
    """The complex quotient, broadcasting; 0 where `y` is 0."""
    return multiply(x, conjugate(y) / nonzero(squared_magnitude(y))[..., None])


def nonzero(power: Tensor) -> Tensor:
    """A power that is safe to divide by: 1 in place of 0. NaN stays NaN."""
    return ops.where(power <= TINY, 1.0, power)
