from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.losses.aclr import ACLRLoss
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import TINY
from keras_noma_papr.ops.units import from_db, to_db
from keras_noma_papr.standards.emissions import emission_mask
from keras_noma_papr.standards.nr import NRCarrier


@register
class EmissionMaskLoss(ACLRLoss):
    """`weight` times the dB by which a carrier's emission mask is exceeded, and 0 once it is met.

    Args:
        carrier, window, oversampling, cyclic_prefix, weight, framing: As in `ACLRLoss`.
        saturation_dbm: The power at the antenna when the amplifier's output is `saturation`.
        saturation: As in `OutputBackOffLoss`.

    >>> carrier = standards.NRCarrier(station="handset")
    >>> tone = np.full((1, 288), 0.1, "complex64")
    >>> float(EmissionMaskLoss(carrier, 26, oversampling=4)(None, tone))
    0.0
    """

    def __init__(
        self,
        carrier: NRCarrier,
        saturation_dbm: float,
        saturation: float = 1.0,
        window: float | None = None,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        weight: float = 1.0,
        *,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            carrier, None, window, oversampling, cyclic_prefix, weight, framing=framing, **kwargs
        )
        self.saturation_dbm = checks.number("saturation_dbm", saturation_dbm)
        self.saturation = checks.positive("saturation", saturation)
        self.target_db = 0.0

    def measure(self, x: Tensor) -> Tensor:
        centres, widths, limits_dbm = emission_mask(self.carrier)
        allowed = (from_db(limits_dbm - self.saturation_dbm) * self.saturation**2).astype(
            np.float32
        )
        return to_db(ops.max(ops.divide(self.filtered_powers(x, centres, widths), allowed)) + TINY)
