"""The few questions that `keras.ops` cannot answer, and the only code that knows the backend."""

import functools
import operator
import os
import sys
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

Tensor = Any

# Below this many values, the passes that fusing saves cost less than the call to XLA.
MIN_FUSED_SIZE = 2**14

# TensorFlow's XLA can deadlock on a CPU: once every worker thread runs an FFT, each waits for the
# others to help with it. This flag gives each FFT one thread. XLA reads it at its first compile.
_XLA_FLAGS, _FFT_THREADS = os.environ.get("XLA_FLAGS", ""), "--xla_cpu_multi_thread_eigen"
if keras.backend.backend() == "tensorflow" and _FFT_THREADS not in _XLA_FLAGS:
    os.environ["XLA_FLAGS"] = f"{_XLA_FLAGS} {_FFT_THREADS}=false".strip()


def is_concrete(x: Tensor) -> bool:
    """Whether Python can read `x` now without stalling an accelerator or breaking a trace."""
    backend = keras.backend.backend()
    if backend == "tensorflow":
        return hasattr(x, "numpy") and sys.modules[backend].executing_eagerly()
    if backend == "jax":
        return not isinstance(x, sys.modules[backend].core.Tracer)
    return x.device.type == "cpu" and not sys.modules[backend].compiler.is_compiling()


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


def fft(z: Tensor, is_inverse: bool) -> Tensor:
    """Along the last axis of a complex tensor. `ops.fft` would split it and join it again."""
    backend = keras.backend.backend()
    path = {"tensorflow": "signal", "jax": "numpy.fft", "torch": "fft"}[backend]
    return operator.attrgetter(f"{path}.{'ifft' if is_inverse else 'fft'}")(sys.modules[backend])(z)


def prefers_xla(model: keras.Model) -> bool:
    """Whether XLA, which Keras leaves off on TensorFlow's CPU, can and should run this model."""
    is_tensorflow = keras.backend.backend() == "tensorflow"
    return is_tensorflow and model.distribute_strategy.num_replicas_in_sync == 1


def is_under_xla() -> bool:
    """Whether TensorFlow is tracing a function that XLA will compile."""
    return sys.modules["tensorflow"].__internal__.get_enclosing_xla_context() is not None


def fused(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`function(x)`, which a plain TensorFlow graph may run as one loop in place of many passes.

    It is a hint to XLA, so a runtime without XLA still runs the graph.
    """
    if keras.backend.backend() != "tensorflow":
        return function(x)
    tf = sys.modules["tensorflow"]
    is_large = (tf.TensorShape(x.shape).num_elements() or 0) >= MIN_FUSED_SIZE
    if not is_large or tf.executing_eagerly() or is_under_xla() or num_replicas() > 1:
        return function(x)

    def hinted(x: Tensor) -> Tensor:
        with tf.xla.experimental.jit_scope():
            return function(x)

    return tf.function(hinted, autograph=False)(x)  # only a function's gradient inherits the hint


def is_inferring_shapes() -> bool:
    """Whether this is the pass without data in which Keras on PyTorch finds the shapes."""
    return keras.backend.backend() == "torch" and ops.zeros(()).is_meta


def outside_torch_compile(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps `torch.compile` from tracing a function that does Python's arithmetic on sizes."""
    if keras.backend.backend() != "torch":
        return function
    compiler = sys.modules["torch"].compiler

    def run(*args: Any) -> Any:
        return (compiler.disable(function) if compiler.is_compiling() else function)(*args)

    return run


def has_accelerator() -> bool:
    if keras.backend.backend() == "torch":  # not cached: it changes while shapes are inferred
        return ops.zeros(()).device.type not in ("cpu", "meta")
    return _lists_accelerator()


@functools.cache
def _lists_accelerator() -> bool:
    return not keras.distribution.list_devices()[0].startswith("cpu")


def _replica_context() -> Any:
    # `keras.distribution` needs nothing here: its tensors span the whole batch.
    if keras.backend.backend() != "tensorflow":
        return None
    context = sys.modules["tensorflow"].distribute.get_replica_context()
    return context if context and context.num_replicas_in_sync > 1 else None


def replica_id() -> Tensor:
    """This replica's number under `tf.distribute`, and 0 elsewhere."""
    context = _replica_context()
    return context.replica_id_in_sync_group if context else 0


def num_replicas() -> int:
    context = _replica_context()
    return context.num_replicas_in_sync if context else 1


def sum_over_replicas(x: Tensor) -> Tensor:
    """The sum of `x` over all replicas under `tf.distribute`, and `x` elsewhere."""
    context = _replica_context()
    return context.all_reduce("SUM", x) if context else x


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
        return module.no_grad()(lambda x: function(keras.tree.map_structure(ops.array, x)))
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


def read(variable: keras.Variable) -> Any:
    """A variable as a float or a tuple, in the fewest digits, so that 16.3 reads back as 16.3."""
    value = ops.convert_to_numpy(variable)
    return tuple(float(str(v)) for v in value) if value.ndim else float(str(value))
