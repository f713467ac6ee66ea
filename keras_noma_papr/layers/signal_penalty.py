from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.backend.export import is_portable_export
from keras_noma_papr.backend.replica_losses import ReplicaLosses
from keras_noma_papr.backend.replicas import num_replicas
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import Framed, upstream_framing
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.ops.iq import in_form_of, to_iq


@register
class SignalPenalty(ReplicaLosses, SignalLayer):
    """Adds a loss on the signal in the middle of a model, and passes the signal on.

    Args:
        loss: A `PAPRLoss`, an `ACPRLoss`, or your own subclass of `SignalLoss`.

    >>> layer = SignalPenalty(PAPRLoss(weight=0.5))
    >>> _ = layer(np.array([[2, 0, 0, 0]], "complex64"))
    >>> float(layer.losses[0])
    2.0
    """

    def __init__(self, loss: SignalLoss, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        what = "an instance of a SignalLoss, such as PAPRLoss() or ACPRLoss()"
        self.loss = checks.instance("loss", loss, SignalLoss, what)
        # As the layer's own weights they are saved, and JAX sees them change.
        self.multiplier, self.gate = loss.multiplier, loss.gate
        self.measured, self.slack = loss.measured, loss.slack

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self.loss, Framed):
            self.loss.see(upstream_framing(signal))
        return super().compute_output_spec(signal)

    def call(self, signal: Tensor, training: bool = False) -> Tensor:
        x = to_iq(signal)
        if is_portable_export():
            return x
        if isinstance(self.loss, Framed):
            self.loss.look_upstream(self)
        # Keras divides by the number of replicas twice: in the loss, and in `add_loss`.
        self.add_loss(self.loss(None, x) * num_replicas())
        if training:
            self.loss.record(x)
        return in_form_of(signal, x)

    def save_own_variables(self, store: Any) -> None:
        store["0"] = self.multiplier  # the other variables belong to a running `fit`

    def load_own_variables(self, store: Any) -> None:
        self.multiplier.assign(store["0"][()])
        self.gate.assign(1.0)  # a checkpoint from early in a schedule must not leave the loss off
