from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_noma_papr.backend.tensors import Tensor, read
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.ops.messages import check_bits_per_user, check_shares
from keras_noma_papr.ops.user_errors import cross_entropies


class UserWeights(Layer):
    """Holds the weights. In a link that tracks it they are saved, and JAX sees them change."""

    def __init__(self, values: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shares = self.add_state("user_weights", values)
        self.built = True

    @property
    def values(self) -> tuple[float, ...]:
        return read(self.shares)

    def set(self, name: str, values: Sequence[float]) -> None:
        self.shares.assign(ops.array(check_shares(name, values, self.shares.shape[0]), "float32"))


@register
class WeightedUserLoss(Configurable, keras.losses.Loss):
    """The weighted sum of the users' mean cross-entropies, in nats: Eq. 8 of Ninkovic et al.

    It takes messages `[..., U]` and their logits `[..., U, M]`. Given bit logits instead, it is
    the bit-wise loss for coded links: a message costs the sum over its bits.

    Args:
        weights: One per user, non-negative, with sum 1. `loss.weights = ...` needs no recompiling;
            on JAX that holds in a link, but not in a model of your own.
        bits_per_user: Needed for bits or bit logits, which come user after user. A link sets it.

    >>> logits = np.log([[[0.5, 0.5], [0.75, 0.25]]])
    >>> round(float(WeightedUserLoss(weights=(0.6, 0.4))(np.array([[0, 1]]), logits)), 4)
    0.9704
    """

    def __init__(
        self, weights: Sequence[float], bits_per_user: Sequence[int] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.bits_per_user = None if bits_per_user is None else check_bits_per_user(bits_per_user)
        num_users = len(self.bits_per_user) if self.bits_per_user else None
        self.store = UserWeights(check_shares("weights", weights, num_users))

    @property
    def weights(self) -> tuple[float, ...]:
        return self.store.values

    @weights.setter
    def weights(self, value: Sequence[float]) -> None:
        self.store.set("weights", value)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        losses = cross_entropies(y_true, y_pred, self.bits_per_user)
        shares = ops.unstack(ops.convert_to_tensor(self.store.shares))
        if len(losses) != len(shares):
            raise ValueError(
                f"Expected `weights` to hold one number for each of {len(losses)} users. "
                f"Received: {len(shares)} weights"
            )
        return sum(share * loss for share, loss in zip(shares, losses, strict=True))
