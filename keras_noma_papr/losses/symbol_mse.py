from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.losses.base import SignalLoss


@register
class SymbolMSELoss(SignalLoss):
    """`weight` times the mean square of an error signal, per real dimension.

    Among a link's `penalties` it sees the received symbols minus those sent, which makes it the
    reconstruction loss of Huleihel et al., Eq. 7. `GradualLossScheduler` leaves it on.

    >>> float(SymbolMSELoss()(None, np.array([[1 + 1j, 0]], "complex64")))
    0.5
    """

    tap = "symbol_error"

    def measure(self, x: Tensor) -> Tensor:
        return ops.mean(x * x, axis=(-2, -1))
