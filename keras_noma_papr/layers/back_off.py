import itertools
import weakref
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import call_notes
from keras_noma_papr.backend.tensors import Tensor, is_traced, read
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import SignalLayer, check_constant, on_leading_axes
from keras_noma_papr.ops.iq import in_form_of, to_iq
from keras_noma_papr.ops.units import from_db

# Orders the setting of a back-off and the measuring of what depends on it.
CLOCK = itertools.count(1)

# Tells the layers downstream that the back-off came with the call.
VARYING = "varying back-off"


@register
class BackOff(SignalLayer):
    """Multiplies a signal by `10**(-db/20)`. Setting `layer.db` needs no recompiling.

    Between a signal of power 1 and an amplifier that saturates at 1, `db` is the input back-off.
    `layer(x, db=...)` takes it for one call: a number, or a tensor on the leading axes of `x`.

    >>> round(float(BackOff(db=20)(np.ones((1, 1, 2)))[0, 0, 0]), 3)
    0.1
    """

    def __init__(self, db: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_constant("db", db)
        # TensorFlow can only ever learn a variable that was made trainable, and a design learns
        # this one. Frozen before the layer has it, it stays so under `model.trainable = True`.
        start = keras.initializers.Constant(checks.number("db", db))
        with keras.name_scope(self.name):
            level_db = keras.Variable(
                start, (), "float32", aggregation="only_first_replica", name="db"
            )
        level_db.trainable = False
        self.level_db = level_db
        self.set_at = 0
        self.followers = weakref.WeakSet[Any]()  # what was measured behind this layer
        self.after_change: Callable[[], None] | None = None  # lets a link measure it anew

    @property
    def db(self) -> float:
        return read(self.level_db)

    @db.setter
    def db(self, value: float) -> None:
        if is_traced(value):
            self.level_db.assign(ops.cast(value, "float32"))
        elif np.float32(checks.number("db", value)) == self.level_db.numpy():
            return
        else:
            self.level_db.assign(float(value))
        self.set_at = next(CLOCK)
        for follower in list(self.followers):
            follower.discard()
        if self.after_change:
            self.after_change()

    def call(self, signal: Tensor, db: Tensor = None) -> Tensor:
        x = to_iq(signal)
        call_notes().append(self if db is None else VARYING)
        if db is None:
            return in_form_of(signal, x * from_db(self.level_db * -0.5))
        db = on_leading_axes(
            "db", ops.cast(ops.convert_to_tensor(db), "float32"), ops.shape(x)[:-1]
        )
        return in_form_of(signal, x * from_db(db * -0.5)[..., None])
