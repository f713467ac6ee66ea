"""What makes a link compile, train and load well as a Keras model."""

import contextlib
import functools
import inspect
from typing import Any

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import prefers_xla
from keras_noma_papr.backend.step_grouping import GroupedSteps
from keras_noma_papr.backend.training import forget_loss
from keras_noma_papr.layers.model import Model


class BitModel(Model):
    """A model from bits to their logits, which runs under XLA and groups its training steps."""

    train_function: Any

    def compile(self, optimizer: Any, loss: Any, **options: Any) -> None:
        if prefers_xla(self) and not options.get("run_eagerly"):
            options.setdefault("jit_compile", True)
        elif keras.backend.backend() == "tensorflow":
            options["steps_per_execution"] = 1  # Keras cannot loop over steps on several replicas
        forget_loss(self)
        self.__dict__.pop("_compiled", None)  # the evaluations' functions follow `jit_compile` too
        super().compile(optimizer, loss, **options)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # What is fastest depends on the backend that loads the file, not on the one that wrote it.
        local = "jit_compile", "steps_per_execution"
        portable = {key: value for key, value in config.items() if key not in local}
        self.compile(**keras.saving.deserialize_keras_object(portable))
        self.optimizer.build(self.trainable_variables)

    def get_compile_config(self) -> dict[str, Any] | None:
        # Until it has trained, the optimiser has no state to save, and loading must expect none.
        return super().get_compile_config() if self.optimizer.built else None

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function is not None and not force:
            return
        super().make_train_function(force)
        # A subclass's own step may return logs that are not metrics, which a group would lose.
        if prefers_xla(self) and self.jit_compile and type(self).train_step is Model.train_step:
            if not self.optimizer.built:  # else TensorFlow would trace the step twice
                with self.distribute_strategy.scope():
                    self.optimizer.build(self.trainable_variables)
            self.train_function = GroupedSteps(self)

    @functools.wraps(keras.Model.fit)
    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        given = inspect.signature(super().fit).bind(*args, **kwargs).arguments
        if hasattr(given.get("x"), "shape") and given.get("y") is None and self.loss is not None:
            raise ValueError(checks.expected("y", "the bits too, as in `fit(bits, bits)`", None))
        for name in ("x", "y"):  # in compiled code, a wrong one could only give NaN
            if isinstance(data := given.get(name), np.ndarray) and not np.isin(data, (0, 1)).all():
                what = "bits, which are only 0 and 1"
                raise ValueError(
                    checks.expected(name, what, data[~np.isin(data, (0, 1))][0].item())
                )
        if prefers_xla(self):  # on JAX, `fit` must first build what the function will carry
            self.make_train_function()
        steps = getattr(self.train_function, "during_fit", contextlib.nullcontext)
        with steps(given) as arguments:
            return super().fit(**arguments)
