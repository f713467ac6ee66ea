"""Imperfect channel state information (CSI) at a transmitter."""

from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.random import SeedGenerator
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.iq import in_form_of, to_iq
from keras_noma_papr.ops.noise import complex_normal
from keras_noma_papr.ops.units import from_db


@register
class NoisyCSI(SignalLayer):
    """Adds independent Gaussian errors to a channel's gains.

    Args:
        error_db: Their power, over the channel's mean power of 1.

    >>> round(float(np.var(NoisyCSI(-20)(np.ones((100, 1000), "complex64")))), 3)
    0.01
    """

    def __init__(self, error_db: float = -20.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.error_db = checks.number("error_db", error_db, -200, 30)
        self.seed_generator = SeedGenerator()

    def call(self, signal: Tensor) -> Tensor:
        channel = to_iq(signal)
        errors = complex_normal(ops.shape(channel)[:-1], self.seed_generator)
        return in_form_of(signal, channel + errors * from_db(self.error_db / 2))


@register
class OutdatedCSI(SignalLayer):
    """Outdated CSI: `layer(channel, first, second)`, with two more draws of it.

    Its scattered part has Jakes's correlation `J0(2 pi f_d delay)` with the present one. It is a
    mixture of the three whose weights, and their squares, sum to 1, so a line of sight stays.

    Args:
        delay: The age of the CSI, in seconds.
        max_doppler: `f_d`, in hertz.

    >>> round(OutdatedCSI(delay=1e-3, max_doppler=100).correlation, 3)
    0.904
    """

    def __init__(self, delay: float, max_doppler: float, **kwargs: Any) -> None:
        from scipy.special import j0

        super().__init__(**kwargs)
        self.delay = checks.number("delay", delay, 0, 10)
        self.max_doppler = checks.number("max_doppler", max_doppler, 0)
        # Two other draws cannot give less, which Jakes's spectrum reaches only in its first dip.
        self.correlation = max(float(j0(2 * np.pi * max_doppler * delay)), -1 / 3)
        self.built = True

    def call(self, signal: Tensor, first: Tensor, second: Tensor) -> Tensor:
        rest = 1 - self.correlation
        one = to_iq(first, "first")
        other = to_iq(second, "second")
        spread = max(0.0, rest * (1 + 3 * self.correlation)) ** 0.5
        change = ((one + other) * rest + (one - other) * spread) / 2
        return in_form_of(signal, to_iq(signal) * self.correlation + change)

    def build(self, signal_shape: Any) -> None:
        """Keras wants this name for the shape when `call` takes several tensors."""
