"""The checks that every layer passes. Subclass `LayerContract` in the layer's test file."""

import atexit
import contextlib
import functools
import pickle
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

from keras_noma_papr import SionnaChannel
from keras_noma_papr.backend.graph import find_layers
from tests.signals import as_iq, gaussian, gradient, numpy

tensorflow_only = pytest.mark.skipif(
    keras.backend.backend() != "tensorflow", reason="needs the TensorFlow backend"
)
needs_sionna = pytest.mark.skipif(
    keras.backend.backend() == "jax", reason="Sionna does not run on JAX"
)

PORTABLE_FORMATS = {".tflite": "litert", ".onnx": "onnx"}


@functools.cache
def _server(runtime):
    command = [sys.executable, "-I", str(Path(__file__).with_name("serve.py")), runtime]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(server.communicate)
    return server


def serve(path, *inputs):
    """What an exported model answers to each input, in a process without Keras.

    A SavedModel takes an array or a list of them. A LiteRT or ONNX file takes a dict of its inputs
    by name, and gives a list.
    """
    exchange = path.with_suffix(".pickle")
    exchange.write_bytes(pickle.dumps(inputs))
    server = _server("portable" if path.suffix in PORTABLE_FORMATS else "tensorflow")
    print(path, file=server.stdin, flush=True)
    if server.stdout.readline() != "served\n":
        _server.cache_clear()
        pytest.fail(f"{path} could not be served without Keras")
    return pickle.loads(exchange.read_bytes())


@contextlib.contextmanager
def dtype_policy(name):
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy("float32")


class Subclassed(keras.Model):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def call(self, x):
        return self.inner(x)


@pytest.mark.backends
class LayerContract:
    """Override `make`, and `example` unless the layer takes a complex `[batch, 24]` signal.

    A noisy layer is made with noise so weak that its outputs agree within `tolerance`.
    """

    tolerance = 1e-4
    is_portable_sionna = False
    half_precision_tolerance = 1e-4  # raise it only for layers that hold a neural network

    def make(self):
        raise NotImplementedError

    def example(self):
        return gaussian(6, 24)

    def forms(self):
        x = self.example()
        return [x, as_iq(x)] if np.iscomplexobj(x) else [x]

    def assert_close(self, actual, expected, tolerance=None):
        tolerance = tolerance or self.tolerance
        actual, expected = numpy(actual), numpy(expected)
        assert actual.shape == expected.shape
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)

    @staticmethod
    def sequential(layer, x):
        return keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), layer])

    def test_complex_and_iq_agree(self):
        layer, x = self.make(), self.example()
        if not np.iscomplexobj(x):
            pytest.skip("does not take a signal")
        y = numpy(layer(x))
        self.assert_close(layer(as_iq(x)), as_iq(y) if np.iscomplexobj(y) else y)
        with pytest.raises(ValueError, match=r'dtype="complex64"'):
            self.make()(np.ones((*x.shape[:-1], 3), "float32"))

    def test_every_kind_of_model(self):
        layer = self.make()
        for x in self.forms():
            expected = numpy(layer(x))
            inputs = keras.Input(x.shape[1:], dtype=x.dtype.name)
            outputs = layer(inputs)
            assert outputs.shape == (None, *expected.shape[1:])
            assert outputs.dtype == expected.dtype.name
            self.assert_close(keras.Model(inputs, outputs)(x), expected)
            self.assert_close(self.sequential(layer, x)(x), expected)
            self.assert_close(Subclassed(layer)(x), expected)

    @pytest.mark.parametrize("jit_compile", [False, True])
    def test_predict(self, jit_compile):
        if jit_compile and keras.backend.backend() == "torch":
            pytest.skip("torch.compile takes minutes; the links' tests cover it")
        layer, x = self.make(), self.example()
        model = self.sequential(layer, x)
        model.compile(jit_compile=jit_compile)
        self.assert_close(model.predict_on_batch(x), layer(x))

    def test_rows_are_independent_and_leading_axes_are_free(self):
        layer, x = self.make(), self.example()
        y = numpy(layer(x))
        self.assert_close(layer(x[:1]), y[:1])
        self.assert_close(layer(np.stack([x, x[::-1]])), np.stack([y, y[::-1]]))

    def test_save_and_load(self, tmp_path):
        x = self.example()
        model = self.sequential(self.make(), x)
        model.save(tmp_path / "model.keras")
        loaded = keras.saving.load_model(tmp_path / "model.keras")
        self.assert_close(loaded(x), model(x))
        assert loaded.layers[0].get_config() == model.layers[0].get_config()

    @tensorflow_only
    @pytest.mark.slow
    def test_export_serves_any_batch_size(self, tmp_path):
        x = self.example()
        model = self.sequential(self.make(), x)
        model.export(tmp_path, verbose=False)
        whole, first = serve(tmp_path, x, x[:1])
        self.assert_close(whole, model(x))
        self.assert_close(first, whole[:1])

    @tensorflow_only
    @pytest.mark.slow
    @pytest.mark.parametrize("ending", PORTABLE_FORMATS)
    def test_portable_export(self, ending, tmp_path):
        x, path = self.forms()[-1], tmp_path / f"model{ending}"
        model = keras.Sequential(
            [keras.Input(x.shape[1:], dtype=x.dtype.name, name="x"), self.make()]
        )
        expected = model(x)
        if any(find_layers(model, SionnaChannel)) and not self.is_portable_sionna:
            with pytest.raises(ValueError, match="leave out any `SionnaChannel`"):
                model.export(path, PORTABLE_FORMATS[ending], verbose=False)
            return
        model.export(path, PORTABLE_FORMATS[ending], verbose=False)
        [whole], [first] = serve(path, {"x": x}, {"x": x[:1]})
        self.assert_close(whole, expected)
        self.assert_close(first, whole[:1])

    @tensorflow_only
    def test_double_precision_comes_back(self):
        layer, x = self.make(), self.example()
        y = numpy(layer(x))
        if not (np.iscomplexobj(x) and np.iscomplexobj(y)):
            pytest.skip("does not map a signal to a signal")
        double = numpy(layer(x.astype("complex128")))
        assert (
            double.dtype
            == layer(keras.Input(x.shape[1:], dtype="complex128")).dtype
            == "complex128"
        )
        self.assert_close(double, y)

    @pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
    def test_mixed_precision(self, policy):
        x = self.forms()[-1]
        layer = self.make()
        expected = layer(x)
        with dtype_policy(policy):
            mixed = self.make()
            mixed(x)
            mixed.set_weights(layer.get_weights())
            actual = keras.ops.cast(mixed(x), "float32")
        self.assert_close(actual, expected, max(self.tolerance, self.half_precision_tolerance))

    @pytest.mark.parametrize("scale", [0.0, 1.0, 1e6])
    def test_finite_gradients(self, scale):
        if not np.iscomplexobj(self.example()):
            pytest.skip("does not take a signal")
        layer, x = self.make(), scale * as_iq(self.example())
        assert np.isfinite(numpy(layer(x))).all()
        assert np.isfinite(gradient(layer, x)).all()
