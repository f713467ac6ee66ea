"""When and how each backend compiles our functions."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops
from keras.src.backend.common.stateless_scope import in_stateless_scope
from keras.src.backend.common.symbolic_scope import in_symbolic_scope

from keras_noma_papr.backend.export import is_portable_export
from keras_noma_papr.backend.graph import outermost_layer
from keras_noma_papr.backend.replicas import num_replicas
from keras_noma_papr.backend.tensors import Tensor, is_concrete, is_traced

# Below this many values, the passes that fusing saves cost less than the call to XLA.
MIN_FUSED_SIZE = 2**14


def prefers_xla(model: keras.Model) -> bool:
    """Whether XLA, which Keras leaves off on TensorFlow's CPU, can and should run this model."""
    is_tensorflow = keras.backend.backend() == "tensorflow"
    return is_tensorflow and model.distribute_strategy.num_replicas_in_sync == 1


def is_under_xla() -> bool:
    """Whether TensorFlow is tracing a function that XLA will compile."""
    if keras.backend.backend() != "tensorflow":
        return False
    return sys.modules["tensorflow"].__internal__.get_enclosing_xla_context() is not None


def is_tensorflow_trace() -> bool:
    """Whether TensorFlow is tracing a function that will run, and not only give shapes."""
    if keras.backend.backend() != "tensorflow" or in_symbolic_scope():
        return False
    return not sys.modules["tensorflow"].executing_eagerly()


def is_plain_call(model: keras.Model, inputs: list[Any]) -> bool:
    """Whether the user calls a compilable model on arrays, with no gradient or trace around it."""
    backend = keras.backend.backend()
    if backend == "torch" or outermost_layer() is not None or in_stateless_scope():
        return False
    if not all(isinstance(x, np.ndarray) or (ops.is_tensor(x) and is_concrete(x)) for x in inputs):
        return False
    if backend == "jax":
        return not (model.run_eagerly or is_traced(ops.zeros(()) + 0))
    from tensorflow.python.eager.record import could_possibly_record

    is_eager = sys.modules[backend].executing_eagerly()
    return bool(model.jit_compile) and is_eager and not could_possibly_record()


def outside_trace() -> contextlib.AbstractContextManager:
    """Within this, TensorFlow reads and assigns variables at once, even while it traces."""
    if keras.backend.backend() != "tensorflow":
        return contextlib.nullcontext()
    return sys.modules["tensorflow"].init_scope()


def fused(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`function(x)`, which a plain TensorFlow graph may run as one loop in place of many passes.

    It is a hint to XLA, so a runtime without XLA still runs the graph. The function must hold no
    FFT, which could not tell that it is under XLA.
    """
    if keras.backend.backend() != "tensorflow":
        return function(x)
    tf = sys.modules["tensorflow"]
    is_large = (tf.TensorShape(x.shape).num_elements() or 0) >= MIN_FUSED_SIZE
    if not is_large or tf.executing_eagerly() or is_under_xla() or num_replicas() > 1:
        return function(x)
    if is_portable_export():
        return function(x)

    def hinted(x: Tensor) -> Tensor:
        with tf.xla.experimental.jit_scope():
            return function(x)

    return tf.function(hinted, autograph=False)(x)  # only a function's gradient inherits the hint


def repeat(step: Callable[[Tensor], Tensor], count: int, x: Tensor) -> Tensor:
    """Applies `step` this many times, in a loop that every backend compiles and differentiates."""
    return iterate(lambda _, state: (step(state[0]),), count, (x,))[0]


def iterate(step: Callable[[Tensor, tuple], tuple], count: int, state: tuple) -> tuple:
    """Like `repeat`, for `step(index, state)` on several tensors."""
    if keras.backend.backend() != "tensorflow":
        return ops.fori_loop(0, count, step, state)
    tf = sys.modules["tensorflow"]

    # XLA's gradient needs the bound on the iterations, which Keras's `fori_loop` leaves out.
    def loop(state: tuple) -> tuple:
        return tf.while_loop(
            lambda index, _: index < count,
            lambda index, state: (index + 1, step(index, state)),
            (0, state),
            maximum_iterations=count,
        )[1]

    # Python would take longer over each small operation than the operation does.
    return (tf.function(loop, autograph=False) if tf.executing_eagerly() else loop)(state)


def outside_torch_compile(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps `torch.compile` from tracing a function that does Python's arithmetic on sizes."""
    if keras.backend.backend() != "torch":
        return function
    compiler = sys.modules["torch"].compiler

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        chosen = compiler.disable(function) if compiler.is_compiling() else function
        return chosen(*args, **kwargs)

    return run


def compile_function(
    function: Callable[[Any], Any], model: keras.Model | None = None
) -> Callable[[Any], Any]:
    """Compiles a function that uses the variables of `model`, if any, for inference."""
    backend = keras.backend.backend()
    module = sys.modules[backend]
    if backend == "tensorflow":
        return module.function(
            function, jit_compile=model is None or bool(model.jit_compile), autograph=False
        )
    if backend == "torch":
        return module.no_grad()(lambda x: function(keras.tree.map_structure(_as_tensor, x)))
    variables = [] if model is None else model.variables
    seeds = [variable for variable in variables if variable.name == "seed_generator_state"]

    @module.jit
    def stateless(values: list[Tensor], inputs: Any) -> tuple[Any, list[Tensor]]:
        with keras.StatelessScope(list(zip(variables, values, strict=True))) as scope:
            outputs = function(inputs)
        return outputs, [scope.get_current_value(seed) for seed in seeds]

    def stateful(inputs: Any) -> Any:
        outputs, states = stateless([variable.value for variable in variables], inputs)
        for seed, state in zip(seeds, states, strict=True):
            seed.assign(state)
        return outputs

    return stateful


def _as_tensor(value: Any) -> Tensor:
    return None if value is None else ops.array(value)
