from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.power import acpr_db, band_powers

__all__ = ["ACPRLoss"]


@register
class ACPRLoss(SignalLoss):
    """`weight` times the dB by which the ACPR exceeds a target, and 0 once the target is met.

    ACPR is the power of the worse adjacent band over that of the main band, each `N` bins wide,
    in the batch's mean spectrum of single symbols: Eq. 3 and 9 of Huleihel et al.

    Args:
        oversampling: The modulator's. It must be 3 or more, to hold all three bands.
        cyclic_prefix: The modulator's, so that the prefix is left out.
        target_db: The ACPR to reach, a negative number.
        weight: The factor on the loss.

    >>> flat_spectrum = np.eye(1, 288, dtype="complex64")
    >>> round(float(ACPRLoss(target_db=-45)(None, flat_spectrum)), 3)
    45.0
    """

    tap = "amplifier"

    def __init__(
        self,
        oversampling: int = 4,
        cyclic_prefix: int = 0,
        target_db: float = -45.0,
        weight: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, **kwargs)
        self.oversampling, self.cyclic_prefix = checks.framing(oversampling, cyclic_prefix, 3)
        self.target_db = checks.acpr("target_db", target_db)

    def measure(self, x: Tensor) -> Tensor:
        return acpr_db(band_powers(x, self.oversampling, self.cyclic_prefix))

    def excess(self, measured: Tensor) -> Tensor:
        return ops.maximum(measured - self.target_db, 0.0)
