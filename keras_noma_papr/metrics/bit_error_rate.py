from typing import Any

import keras
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.backend.training import LowerIsBetter
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.qam import centred_on_zero, checked_bits, wrong_bits


@register
class BitErrorRate(LowerIsBetter, keras.metrics.Mean):
    """The share of bits whose logit `log p(1)/p(0)` has the wrong sign. NaN logits give NaN.

    A batch whose values all lie from 0 to 1, as behind a sigmoid, is read as probabilities.

    >>> float(BitErrorRate()(np.array([[0, 1, 1, 0]]), np.array([[-2.0, 3.0, -1.0, -4.0]])))
    0.25
    """

    def __init__(self, name: str = "ber", **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "name": name, "dtype": "float32"})

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        bits = checked_bits(y_true)
        logits = ops.cast(y_pred, "float32")
        if tuple(bits.shape[1:]) != tuple(logits.shape[1:]):
            raise ValueError(
                "Expected one logit in `y_pred` for each bit in `y_true`. "
                f"Received: shapes {tuple(logits.shape)} and {tuple(bits.shape)}"
            )
        super().update_state(wrong_bits(bits, centred_on_zero(logits)), sample_weight)
