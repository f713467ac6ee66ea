from typing import Any

import keras

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.backend import Tensor, read
from keras_noma_papr.ops.iq import in_form_of, to_iq
from keras_noma_papr.ops.units import from_db

__all__ = ["BackOff"]


@register
class BackOff(SignalLayer):
    """Multiplies a signal by `10**(-db/20)`. Setting `layer.db` needs no recompiling.

    Between a signal of power 1 and an amplifier that saturates at 1, `db` is the input back-off.

    >>> round(float(BackOff(db=20)(np.ones((1, 1, 2)))[0, 0, 0]), 3)
    0.1
    """

    def __init__(self, db: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # TensorFlow can only ever learn a variable that was made trainable, and a design learns
        # this one. Frozen before the layer has it, it stays so under `model.trainable = True`.
        start = keras.initializers.Constant(checks.number("db", db))
        with keras.name_scope(self.name):
            level_db = keras.Variable(
                start, (), "float32", aggregation="only_first_replica", name="db"
            )
        level_db.trainable = False
        self.level_db = level_db

    @property
    def db(self) -> float:
        return read(self.level_db)

    @db.setter
    def db(self, value: float) -> None:
        self.level_db.assign(checks.number("db", value))

    def call(self, signal: Tensor) -> Tensor:
        return in_form_of(signal, to_iq(signal) * from_db(self.level_db * -0.5))
