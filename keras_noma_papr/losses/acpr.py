from collections.abc import Sequence
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.backend.replicas import sum_over_replicas
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import Framed
from keras_noma_papr.losses.base import HingeLoss
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.power import (
    acpr_db,
    band_powers,
    check_antenna_axes,
    check_room_for_acpr,
    sum_by_antenna,
)


@register
class ACPRLoss(Framed, HingeLoss):
    """`weight` times the dB by which the ACPR exceeds a target, and 0 once the target is met.

    ACPR is the power of the worse adjacent band over that of the main band, each as wide as the
    used subcarriers, in the batch's mean spectrum of single symbols: Eq. 3 and 9 of Huleihel et al.
    The worst antenna counts. A muted one does not, and a wholly silent signal has 0 dB.

    Args:
        oversampling: The modulator's. The sample rate must hold all three bands. It is required,
            except in a link, or in a `SignalPenalty` behind the modulator in a Sequential or
            functional model.
        cyclic_prefix: The modulator's, so that the prefix is left out.
        target_db: The ACPR to reach, a negative number.
        weight: The factor on the loss.
        framing: Instead of the first two, a `Framing`.
        antenna_axes: The axes whose entries each have their own amplifier. By default 1 and 2, as
            in Sionna's `[batch, transmitters, antennas, symbols, samples]`. All others are
            averaged; so give `()` for `[batch, symbols, samples]`.

    >>> flat_spectrum = np.eye(1, 288, dtype="complex64")
    >>> round(float(ACPRLoss(oversampling=4, target_db=-45)(None, flat_spectrum)), 3)
    45.0
    """

    tap = "amplifier"

    def __init__(
        self,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        target_db: float = -45.0,
        weight: float = 1.0,
        *,
        framing: Framing | None = None,
        antenna_axes: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, **kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)
        if oversampling is not None and framing is None:
            check_room_for_acpr(Framing(oversampling))
        self.target_db = checks.acpr("target_db", target_db)
        self.antenna_axes = check_antenna_axes(antenna_axes)

    def measure(self, x: Tensor) -> Tensor:
        x = self.checked_for_prefix(x)
        powers = sum_by_antenna(band_powers(x, self.framing_of(x)), self.antenna_axes)
        return acpr_db(sum_over_replicas(powers))
