"""Each private name that `backend/` relies on. If one moves, its test here says which."""

import ast
import inspect
import random
from pathlib import Path

import keras
import pytest

import keras_noma_papr as knp
from keras_noma_papr.backend import graph
from keras_noma_papr.backend.export import CONVERTERS
from keras_noma_papr.backend.running_fit import RunningFit
from keras_noma_papr.backend.sionna_bridge import sionna_phy
from tests.harness import tensorflow_only

pytestmark = pytest.mark.backends

PACKAGE = Path(knp.__file__).parent


def test_no_other_folder_uses_one():
    outside = [path for path in PACKAGE.rglob("*.py") if path.parent.name != "backend"]
    nodes = [(path, node) for path in outside for node in ast.walk(ast.parse(path.read_text()))]
    ours = {"_replace"} | {node.name for _, node in nodes if isinstance(node, ast.FunctionDef)}
    ours |= {
        x.attr for _, x in nodes if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store)
    }
    for path, node in nodes:
        if isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[:2] != "__":
            assert node.attr in ours | {"_is_constructed"}, f"{path}: {node.attr}"
        if isinstance(node, ast.ImportFrom):
            assert not node.module.startswith(("keras.src", "tensorflow", "unittest")), path


def test_layers_and_symbolic_tensors():
    layer = keras.layers.Identity()
    output = layer(x := keras.Input((2,)))
    assert tuple(output._keras_history) == (layer, 0, 0)
    assert layer._inbound_nodes[0].input_tensors[0] is x
    assert layer._flatten_layers() == [layer]
    assert layer._losses == []


def test_the_call_context():
    class Probe(keras.Layer):
        def call(self, x):
            seen.append(graph.outermost_layer())
            return x

    seen, model = [], keras.Sequential([keras.Input((1,)), keras.layers.Identity()])
    model.add(Probe())
    model(keras.ops.ones((1, 1)))
    assert seen[-1] is model


def test_fit_asks_a_layer_for_its_metrics_and_shows_its_callbacks():
    class Probe(keras.layers.Dense):
        @property
        def metrics(self):
            found.append(RunningFit.find())
            return []

    found, model, x = [], keras.Sequential([Probe(1)]), keras.ops.ones((1, 1))
    model.compile("sgd", "mse")
    assert model._compile_loss is not None and hasattr(model.optimizer, "_get_variable_index")
    model.fit(x, x, verbose=0)
    [fit] = filter(None, found)
    assert fit.has(keras.callbacks.History)
    assert hasattr(fit.variables["epoch_iterator"], "_current_iterator")


def test_seeds_and_the_direction_of_metrics():
    from keras.src.callbacks import monitor_callback
    from keras.src.random import seed_generator
    from keras.src.utils import rng_utils

    assert seed_generator.python_random is rng_utils.random is random
    assert "._direction" in inspect.getsource(monitor_callback)


@tensorflow_only
def test_tensorflow_sionna_and_the_converters():
    tf = pytest.importorskip("tensorflow")
    assert tf.__internal__.get_enclosing_xla_context() is None
    assert inspect.isclass(tf.__internal__.tracking.AutoTrackable)
    assert hasattr(sionna_phy().config, "_tf_rng")
    for module in CONVERTERS:
        __import__(module)
