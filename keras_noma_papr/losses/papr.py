from typing import Any

from keras import ops

from keras_noma_papr.backend.replicas import sum_over_replicas
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import Framed
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import nonzero
from keras_noma_papr.ops.power import papr


@register
class PAPRLoss(Framed, SignalLoss):
    """`weight` times the mean over OFDM symbols of peak power over mean power, linear.

    Eq. 2 and 8 of Huleihel et al., along the last axis of a signal `[..., T]`. Silent symbols and
    muted antennas are left out of the mean. If all is silent, the PAPR is the worst possible, `T`.

    Args:
        weight: The factor on the loss.
        oversampling, cyclic_prefix, framing: As in `ACPRLoss`. They are needed only to leave a
            prefix out, or to split a stream into its symbols.

    >>> float(PAPRLoss()(None, np.array([[2, 0, 0, 0], [0, 0, 0, 0]], "complex64")))
    4.0
    """

    def __init__(
        self,
        weight: float = 1.0,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        *,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, **kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)

    def measure(self, x: Tensor) -> Tensor:
        symbols = self.symbols_of(x)
        ratios = papr(symbols)
        is_silent = ops.equal(ratios, 0)
        sums = ops.stack([ops.sum(ratios), ops.sum(ops.where(is_silent, 0.0, 1.0))])
        total, count = ops.unstack(sum_over_replicas(sums))
        worst = ops.cast(ops.shape(symbols)[-2], "float32")
        ratios = ops.where(is_silent, ops.where(count > 0, total / nonzero(count), worst), ratios)
        return ratios if len(symbols.shape) == len(x.shape) else ops.mean(ratios, axis=-1)
