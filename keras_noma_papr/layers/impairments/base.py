from typing import Any, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.random import SeedGenerator
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.base import FramedLayer, SignalLayer
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import in_form_of, to_iq
from keras_noma_papr.ops.noise import uniform

# One value, or the range (low, high) from which each example draws its own on every call.
Setting = float | tuple[float, float]


def check_setting(name: str, value: Any) -> Setting:
    return checks.interval(name, value) if np.ndim(value) else checks.number(name, value)


def per_example(x: Tensor) -> tuple[Tensor, ...]:
    """The leading shape of what the antennas of an example share, as they share an oscillator."""
    num_leading = len(x.shape) - 2
    return (ops.shape(x)[0], *[1] * (num_leading - 1)) if num_leading else ()


class Impairment(SignalLayer):
    """Base of the impairments of time samples. A subclass writes `impair`.

    Attributes:
        is_synchronisation_error: Whether a test receiver would remove it. Then it is left out of a
            link's calibration, and of the standard's measurements.
        max_shift: The most by which it moves the carrier, in subcarrier spacings.
    """

    is_synchronisation_error = False
    max_shift = 0.0

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seed_generator = SeedGenerator()
        self.built = True

    def impair(self, x: Tensor, framing: Any) -> Tensor:
        """Maps I/Q samples `[..., T, 2]` to the same shape."""
        raise NotImplementedError

    def call(self, signal: Tensor) -> Tensor:
        return in_form_of(signal, self.impair(to_iq(signal), None))

    def for_link(self, framing: Framing, subcarrier_spacing: float | None) -> Self:
        """A link's own copy."""
        return type(self)(**self.arguments())

    def draw(self, setting: Setting, x: Tensor) -> Tensor:
        """Each example's value, which broadcasts against the samples `[..., T]`."""
        if not isinstance(setting, tuple):
            return ops.convert_to_tensor(setting, "float32")
        return uniform((*per_example(x), 1), *setting, self.seed_generator)


class FramedImpairment(FramedLayer, Impairment):
    """Base of those that must know how many samples an OFDM symbol has."""

    def call(self, signal: Tensor) -> Tensor:
        self.look_upstream(self)
        x = self.checked_for_prefix(to_iq(signal))
        return in_form_of(signal, self.impair(x, self.framing_of(x)))

    def for_link(self, framing: Framing, subcarrier_spacing: float | None) -> Self:
        return self.copy_for(framing)
