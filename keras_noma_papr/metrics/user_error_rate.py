from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.backend.training import LowerIsBetter
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.ops.messages import check_bits_per_user
from keras_noma_papr.ops.user_errors import bit_errors, message_errors


@register
class UserErrorRate(Configurable, LowerIsBetter, keras.metrics.Mean):
    """The share of one user's messages that are wrong: Eq. 2 of Ninkovic et al.

    It takes what `WeightedUserLoss` takes, and is named `ser_0`, `ber_1` and so on.

    Args:
        user: The user's index.
        bits_per_user: As in `WeightedUserLoss`.
        rate: `"ber"` counts the user's bits instead, from bit logits.

    >>> logits = np.array([[[2.0, 0], [2, 0]], [[2, 0], [0, 2]]])
    >>> float(UserErrorRate(user=1)(np.array([[0, 1], [0, 1]]), logits))
    0.5
    """

    def __init__(
        self,
        user: int,
        bits_per_user: Sequence[int] | None = None,
        rate: str = "ser",
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": f"{rate}_{user}", **kwargs, "dtype": "float32"})
        self.user = checks.integer("user", user, 0)
        self.bits_per_user = None if bits_per_user is None else check_bits_per_user(bits_per_user)
        self.rate = checks.one_of("rate", rate, ("ser", "ber"))

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        count = message_errors if self.rate == "ser" else bit_errors
        y_true, logits = ops.cast(y_true, "float32"), ops.cast(y_pred, "float32")
        errors = count(y_true, logits, self.bits_per_user)
        user = checks.integer("user", self.user, 0, len(errors) - 1)
        super().update_state(errors[user], sample_weight)
