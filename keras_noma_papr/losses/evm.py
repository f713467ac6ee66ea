from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.losses.base import HingeLoss
from keras_noma_papr.ops.iq import TINY
from keras_noma_papr.ops.power import mean_power
from keras_noma_papr.ops.units import to_db


@register
class EVMLoss(HingeLoss):
    """`weight` times the dB by which the RMS of an error signal exceeds `limit`, and 0 below it.

    Among a link's `penalties` it sees the error vector of a standard receiver, without noise.

    >>> round(float(EVMLoss(limit=0.1)(None, np.ones((1, 8), "complex64"))), 3)
    20.0
    """

    tap = "error_vector"

    def __init__(self, limit: float, weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(weight, **kwargs)
        self.limit = checks.number("limit", limit, 1e-4, 1)

    def measure(self, x: Tensor) -> Tensor:
        return to_db(mean_power(x) / self.limit**2 + TINY)
