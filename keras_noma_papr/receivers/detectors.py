"""Recipes for a NOMA link's receivers. Any of them works with any constellation."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.layers.noma.classical_receivers import HardSICReceiver, MAPReceiver
from keras_noma_papr.layers.noma.joint_encoder import JointEncoder
from keras_noma_papr.layers.noma.receiver import UserReceiver
from keras_noma_papr.layers.noma.sicnet_receiver import SICNetReceiver


@dataclasses.dataclass(frozen=True)
class Detector(Configurable):
    """Base of the recipes. A subclass is a frozen dataclass that writes `receiver`."""

    @property
    def needs(self) -> tuple[str, ...]:
        """What decisions rest on beyond the user's own samples. Results name it."""
        return ()

    def receiver(self, encoder: JointEncoder, user: int, **options: Any) -> UserReceiver:
        """This user's receiver. The options are those of `UserReceiver`."""
        raise NotImplementedError


@register
@dataclasses.dataclass(frozen=True)
class SICNet(Detector):
    """Learned receivers, with the arguments of `SICNetDecoder`.

    `wiring="none"` is the autoencoder without SICNet.

    >>> SICNet(wiring="as_published").needs
    ('weaker_users_samples',)
    """

    hidden_units: Sequence[int] | None = None
    wiring: str = "own_samples"
    noise_aware: bool = False

    @property
    def needs(self) -> tuple[str, ...]:
        told = ("weaker_users_samples",) if self.wiring == "as_published" else ()
        return (*told, "noise_power") if self.noise_aware else told

    def receiver(self, encoder: JointEncoder, user: int, **options: Any) -> UserReceiver:
        options |= self.arguments()
        return SICNetReceiver(encoder.bits_per_user, encoder.num_symbols, user, **options)


@register
@dataclasses.dataclass(frozen=True)
class ExactMAP(Detector):
    """A `MAPReceiver` for each user: the bound that no receiver beats in white noise."""

    @property
    def needs(self) -> tuple[str, ...]:
        return ("noise_power",)

    def receiver(self, encoder: JointEncoder, user: int, **options: Any) -> UserReceiver:
        return MAPReceiver(encoder, user, **options)


@register
@dataclasses.dataclass(frozen=True)
class HardSIC(Detector):
    """A `HardSICReceiver` for each user: classical successive interference cancellation."""

    def receiver(self, encoder: JointEncoder, user: int, **options: Any) -> UserReceiver:
        return HardSICReceiver(encoder, user, **options)


@register
class UserDemapper(Layer):
    """One user's receiver, on each block of an OFDM symbol: `[..., K * S]` to `K * k` logits."""

    def __init__(self, receiver: UserReceiver, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.receiver = receiver
        self.built = True

    def call(self, symbols: Tensor, noise_power: Tensor) -> Tensor:
        size = self.receiver.num_symbols
        shape = ops.shape(symbols)[:-1]
        noise_power = ops.reshape(ops.broadcast_to(noise_power, shape), (-1, size))
        logits = self.receiver(ops.reshape(symbols, (-1, size, 2)), noise_power=noise_power)
        return ops.reshape(logits, (*shape[:-1], symbols.shape[-2] // size * logits.shape[-1]))
