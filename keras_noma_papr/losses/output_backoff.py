from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.losses.base import HingeLoss
from keras_noma_papr.ops.iq import TINY
from keras_noma_papr.ops.power import mean_power
from keras_noma_papr.ops.units import to_db


@register
class OutputBackOffLoss(HingeLoss):
    """`weight` times the dB by which the output back-off exceeds a target, and 0 once it is met.

    Args:
        target_db: The largest wanted ratio of saturated power to the batch's mean power.
        saturation: The amplifier's largest output amplitude. A link sets its own.
        weight: The factor on the loss.

    >>> round(float(OutputBackOffLoss(target_db=3)(None, np.full((1, 8), 0.1, "complex64"))), 3)
    17.0
    """

    tap = "amplifier"

    def __init__(
        self, target_db: float = 0.0, saturation: float = 1.0, weight: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(weight, **kwargs)
        self.target_db = checks.number("target_db", target_db, minimum=0)
        self.saturation = checks.positive("saturation", saturation)

    def measure(self, x: Tensor) -> Tensor:
        return -to_db(mean_power(x) / self.saturation**2 + TINY)
