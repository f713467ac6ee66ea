"""What links, their halves and the receivers of single users share as Keras models."""

from typing import Any

import keras

from keras_noma_papr.backend.compilation import prefers_xla
from keras_noma_papr.configurable import Configurable
from keras_noma_papr.files import PathLike, replacing


class Model(Configurable, keras.Model):
    """Knows its own inputs, and never casts them to half precision."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.built = True  # constructors know every size, and make every weight
        if prefers_xla(self):
            self.jit_compile = True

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
