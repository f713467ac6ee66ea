"""What links, their halves and the receivers of single users share as Keras models."""

import functools
from collections import Counter
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np

from keras_noma_papr.backend.compilation import compile_function, is_plain_call, prefers_xla
from keras_noma_papr.configurable import Configurable
from keras_noma_papr.files import PathLike, replacing

# Compiling takes as long as some hundred eager calls, but a few alike are the start of a loop.
CALLS_BEFORE_COMPILING = 3


class Model(Configurable, keras.Model):
    """Knows its own inputs, and never casts them to half precision."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.built = True  # constructors know every size, and make every weight
        if prefers_xla(self):
            self.jit_compile = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._is_repeated_inference(args, kwargs):
            outputs = self.compiled_function(_eager_call)((args, kwargs))
            # NaN stands for an error, which only an eager call can raise.
            if not any(np.isnan(own).any() for own in keras.tree.flatten(outputs)):
                return outputs
        return super().__call__(*args, **kwargs)

    def _is_repeated_inference(self, args: tuple, kwargs: dict[str, Any]) -> bool:
        """Counts the calls on arrays of each shape that a compiled function could stand in for."""
        if not is_plain_call(self, inputs := [*args, *kwargs.values()]):
            return False
        if getattr(self, "penalty_layers", None):  # `self.losses` would not follow
            return False
        key = (*kwargs, *((tuple(own.shape), str(own.dtype)) for own in inputs))
        self._cache.calls[key] += 1
        return self._cache.calls[key] > CALLS_BEFORE_COMPILING

    @property
    def _cache(self) -> Any:
        # Inside a plain object, Keras neither tracks nor saves it.
        if "_compiled" not in vars(self):
            self.__dict__["_compiled"] = SimpleNamespace(functions={}, calls=Counter())
        return vars(self)["_compiled"]

    def compiled_function(self, function: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
        """`function(self, inputs)` for inference, traced once until the next `compile`."""
        functions = self._cache.functions
        if function not in functions:
            functions[function] = compile_function(functools.partial(function, self), self)
        return functions[function]

    @property
    def compute_dtype(self) -> str:
        """Keras would cast the weights of any part used through its methods to this dtype."""
        return "float32"

    def input_specs(self) -> dict[str, keras.InputSpec]:
        """The inputs that a call cannot do without, by name, with a free batch size."""
        raise NotImplementedError

    def functional(self) -> keras.Model:
        """The same weights as a functional model, which takes `input_specs` in their order."""
        specs = self.input_specs().items()
        inputs = {k: keras.Input(batch_shape=v.shape, dtype=v.dtype, name=k) for k, v in specs}
        first, *others = inputs.values()
        return keras.Model([first, *others] if others else first, self(**inputs))

    def save(self, filepath: PathLike, overwrite: bool = True, **options: Any) -> None:
        """As in Keras, except that an interrupted save leaves the old file whole."""
        if not overwrite or not str(filepath).endswith(".keras"):
            return super().save(filepath, overwrite, **options)
        with replacing(filepath) as draft:
            super().save(draft, **options)

    def export(self, filepath: PathLike, format: str = "tf_saved_model", **options: Any) -> None:
        """As in Keras, with the inputs of `input_specs` unless given an `input_signature`."""
        own = self
        if not options.get("input_signature"):
            own = self.functional()
            own(own.input)  # the export to ONNX refuses a model that has never been called
        return keras.Model.export(own, filepath, format, **options)


def _eager_call(model: Model, inputs: tuple[tuple, dict[str, Any]]) -> Any:
    return keras.Model.__call__(model, *inputs[0], **inputs[1])
