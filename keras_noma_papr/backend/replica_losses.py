import threading

from keras_noma_papr.backend.tensors import Tensor


class ReplicaLosses:
    """Gives each replica its own list of `add_loss` terms. List it before the layer's base class.

    `tf.distribute` runs its replicas in threads, which take turns at every sum over the whole
    batch. With the one list that Keras keeps, they would count and clear each other's losses.
    """

    @property
    def _losses(self) -> list[Tensor]:
        own = vars(self).setdefault("_replica", threading.local())
        return vars(own).setdefault("losses", [])

    @_losses.setter
    def _losses(self, losses: list[Tensor]) -> None:
        self._losses[:] = losses
