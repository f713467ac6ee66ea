"""What Keras knows of where a layer stands in a model, and keeps under private names."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import keras
from keras.src.backend.common import global_state

from keras_noma_papr.backend.tensors import Tensor

T = TypeVar("T")

# A symbolic call of a layer, with its `operation` and its `input_tensors`.
Node = Any


def find_layers(model: keras.Layer, kind: type[T]) -> Iterator[T]:
    """Every layer of this kind in `model`, however deeply nested, and `model` itself."""
    # `Model.layers` stops at the first level, and plain layers have no public list at all.
    return (layer for layer in model._flatten_layers() if isinstance(layer, kind))


def outermost_layer() -> keras.Layer | None:
    """The model or layer that the user called, while that call lasts."""
    return getattr(global_state.get_global_attribute("current_call_ctx"), "entry_layer", None)


def call_notes() -> list[Any]:
    """A list that all layers share, in the order of their calls, until the outermost call ends."""
    context = global_state.get_global_attribute("current_call_ctx")
    return [] if context is None else vars(context).setdefault("keras_noma_papr_notes", [])


def symbolic_outputs(model: Any) -> list[Tensor]:
    """The outputs of a functional model or a built `Sequential`; of anything else, none."""
    return list(getattr(model, "outputs", None) or []) if isinstance(model, keras.Model) else []


def symbolic_inputs(layer: keras.Layer) -> list[Tensor]:
    """The first argument of each symbolic call of `layer`."""
    return [node.input_tensors[0] for node in layer._inbound_nodes if node.input_tensors]


def ancestors(
    tensor: Tensor, inputs_to_follow: Callable[[Any], slice] = lambda _: slice(None)
) -> Iterator[tuple[Any, Tensor]]:
    """Each layer or operation that leads to a symbolic tensor, with the output that does.

    The walk enters nested models. During a call, it also leaves a model through its inputs, for
    the model around it.
    """
    pending: list[tuple[Tensor, tuple[Node, ...]]] = [(tensor, ())]
    visited = set()
    while pending:
        tensor, entered = pending.pop()
        operation, node_index, output_index = getattr(tensor, "_keras_history", (None, 0, 0))
        if operation is None or (id(tensor), entered) in visited:
            continue
        visited.add((id(tensor), entered))
        node = operation._inbound_nodes[node_index]
        if isinstance(operation, keras.layers.InputLayer):
            for call in entered[-1:] or _nested_calls():
                pairs = zip(call.operation.inputs, call.input_tensors, strict=False)
                pending += [(outer, entered[:-1]) for inner, outer in pairs if inner is tensor]
        elif outputs := symbolic_outputs(operation):
            pending.append((outputs[output_index], (*entered, node)))
        else:
            yield operation, tensor
            pending += [(x, entered) for x in node.input_tensors[inputs_to_follow(operation)]]


def _nested_calls() -> list[Node]:
    outermost = outermost_layer()
    models = () if outermost is None else find_layers(outermost, keras.Model)
    nested = (model for model in models if model is not outermost and symbolic_outputs(model))
    return [node for model in nested for node in model._inbound_nodes]
