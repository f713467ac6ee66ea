from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.ofdm import remove_prefix
from keras_noma_papr.ops.power import papr

__all__ = ["PAPRLoss"]


@register
class PAPRLoss(SignalLoss):
    """`weight` times the mean over examples of peak power over mean power, linear.

    Eq. 2 and 8 of Huleihel et al., along the last axis of a signal `[..., T]`.

    Args:
        weight: The factor on the loss.
        oversampling: The modulator's. It matters only with a prefix.
        cyclic_prefix: The modulator's, so that the prefix is left out.

    >>> float(PAPRLoss()(None, np.array([[2, 0, 0, 0]], "complex64")))
    4.0
    """

    def __init__(
        self, weight: float = 1.0, oversampling: int = 4, cyclic_prefix: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, **kwargs)
        self.oversampling, self.cyclic_prefix = checks.framing(oversampling, cyclic_prefix)

    def measure(self, x: Tensor) -> Tensor:
        return papr(remove_prefix(x, self.oversampling, self.cyclic_prefix))
