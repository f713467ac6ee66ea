"""White noise for one receiver, and for several."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.backend import Tensor, read
from keras_noma_papr.ops.compilation import fused
from keras_noma_papr.ops.iq import Shape, as_signal, in_form_of, signal_shape, to_iq
from keras_noma_papr.ops.noise import SeedGenerator, complex_normal
from keras_noma_papr.ops.units import from_db

__all__ = ["AWGNChannel", "BroadcastChannel"]


class NoiseChannel(SignalLayer):
    """Holds the SNR, one number or one per user, and draws the noise."""

    def __init__(self, snr_db: Any, oversampling: int, train_snr_db: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.oversampling, _ = checks.framing(oversampling, 0)
        self.train_snr_db = train_snr_db
        if train_snr_db is not None:
            self.train_snr_db = checks.interval("train_snr_db", train_snr_db)
        self.level_db = self.add_state("snr_db", self._parse_snr(snr_db))
        self.seed_generator = SeedGenerator()

    def _parse_snr(self, snr_db: Any) -> Any:
        return checks.number("snr_db", snr_db)

    @property
    def snr_db(self) -> Any:
        """`-10 log10` of the noise power in the occupied band. Setting it needs no recompiling."""
        return read(self.level_db)

    @snr_db.setter
    def snr_db(self, value: Any) -> None:
        self.level_db.assign(self.checked_snr(value))

    def checked_snr(self, value: Any) -> np.ndarray:
        snr_db = np.asarray(self._parse_snr(value), "float32")
        if snr_db.shape != tuple(self.level_db.shape):
            what = f"one SNR for each of the {self.level_db.shape[0]} users"
            raise ValueError(checks.expected("snr_db", what, value))
        return snr_db

    @property
    def noise_power(self) -> Tensor:
        """The noise power in the occupied band at `snr_db`, as a tensor."""
        return from_db(-self.level_db)

    def _add_noise(self, x: Tensor, shape: tuple[Tensor, ...], training: bool) -> Tensor:
        snr_db = ops.expand_dims(self.level_db, -1)
        if training and self.train_snr_db:
            has_batch = len(shape) > len(snr_db.shape)
            per_example = (shape[0] if has_batch else 1, *[1] * (len(shape) - 1))
            seed = self.seed_generator
            drawn = keras.random.uniform(per_example, *self.train_snr_db, "float32", seed)
            snr_db = snr_db - ops.max(snr_db) + drawn
        # Only one part in `oversampling` of white noise falls in the occupied band.
        amplitude = from_db(snr_db * -0.5) * self.oversampling**0.5
        return x + in_form_of(x, amplitude[..., None] * complex_normal(shape, self.seed_generator))


@register
class AWGNChannel(NoiseChannel):
    """Adds white Gaussian noise, fresh on every call, in training and inference alike.

    Args:
        snr_db: `-10 log10(no)`, where `no` is the noise power in the occupied band. It is the SNR
            of a signal of power 1, and the peak SNR behind an amplifier that saturates at 1.
        oversampling: That of the signal: 1 on symbols or subcarriers, the modulator's on samples.
            It has no default, because a wrong guess would silently shift the SNR.
        train_snr_db: `(low, high)`. In training, each example draws its SNR from this range.

    >>> noise = AWGNChannel(snr_db=10, oversampling=1)(np.zeros((100, 1000), "complex64"))
    >>> round(float(np.var(noise)), 2)
    0.1
    """

    def __init__(
        self,
        snr_db: float,
        *,
        oversampling: int,
        train_snr_db: tuple[float, float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(snr_db, oversampling, train_snr_db, **kwargs)

    def call(self, signal: Tensor, training: bool = False) -> Tensor:
        def add_noise(x: Tensor) -> Tensor:
            return self._add_noise(x, ops.shape(x)[: len(signal_shape(x))], training)

        return fused(add_noise, as_signal(signal))


@register
class BroadcastChannel(NoiseChannel):
    """Sends a signal `[..., S]` to `U` users, each with independent noise: `[..., U, S]`.

    Args:
        snr_db: One SNR per user, as in `AWGNChannel`, with the best channel first.
        oversampling: That of the signal.
        train_snr_db: `(low, high)`. In training, each example draws the first user's SNR from
            this range, and the other users keep their distance below it.

    >>> tuple(BroadcastChannel(snr_db=(15, 6))(np.zeros((8, 1), "complex64")).shape)
    (8, 2, 1)
    """

    def __init__(
        self,
        snr_db: Sequence[float],
        oversampling: int = 1,
        train_snr_db: tuple[float, float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(snr_db, oversampling, train_snr_db, **kwargs)

    def _parse_snr(self, snr_db: Any) -> list[float]:
        what = "one SNR per user, with the best channel first, such as (15, 6)"
        values = [checks.number("snr_db", v) for v in checks.sequence("snr_db", snr_db, what)]
        if values != sorted(values, reverse=True):
            raise ValueError(checks.expected("snr_db", what, snr_db))
        return values

    def call(self, signal: Tensor, training: bool = False) -> Tensor:
        x = to_iq(signal)
        shape = self.output_signal_shape(ops.shape(x)[:-1])
        return in_form_of(signal, self._add_noise(ops.expand_dims(x, -3), shape, training))

    def output_signal_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], self.level_db.shape[0], shape[-1])
