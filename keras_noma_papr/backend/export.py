"""Tells a layer that it is being traced for a runtime without FFTs and complex numbers."""

import sys
import traceback

import keras

# Keras gives a layer no sign of an export, so the layer looks at who is calling it.
CONVERTERS = (
    "keras.src.export.litert",
    "keras.src.export.onnx",
    "tensorflow.lite.python.lite",
    "tf2onnx.convert",
)


def is_portable_export() -> bool:
    """Whether a converter to LiteRT or ONNX is tracing the caller."""
    backend = keras.backend.backend()
    if backend == "torch":
        return sys.modules[backend].onnx.is_in_onnx_export()
    if backend == "tensorflow" and sys.modules[backend].executing_eagerly():
        return False
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return any(caller in CONVERTERS for caller in callers)
