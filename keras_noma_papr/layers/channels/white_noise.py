"""White noise for one receiver, and for several."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import fused
from keras_noma_papr.backend.random import SeedGenerator
from keras_noma_papr.backend.tensors import Tensor, is_traced, read
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import FramedLayer, check_constant, on_leading_axes
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import Shape, as_signal, in_form_of, signal_shape, to_iq
from keras_noma_papr.ops.noise import complex_normal
from keras_noma_papr.ops.qam import checked_noise_power
from keras_noma_papr.ops.units import from_db


def check_user_snrs(snr_db: Any) -> list[float]:
    what = "one SNR per user, with the best channel first, such as (15, 6)"
    values = [checks.number("snr_db", v) for v in checks.sequence("snr_db", snr_db, what)]
    if values != sorted(values, reverse=True):
        raise ValueError(checks.expected("snr_db", what, snr_db))
    return values


class NoiseChannel(FramedLayer):
    """Holds the SNR, one number or one per user, and draws the noise."""

    was_overridden = False  # whether the last call had an SNR of its own

    def __init__(
        self, snr_db: Any, oversampling: Any, framing: Any, train_snr_db: Any, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.set_framing(oversampling, None, framing)
        if train_snr_db is not None:
            train_snr_db = checks.interval("train_snr_db", train_snr_db)
        self.train_snr_db = train_snr_db
        check_constant("snr_db", snr_db)
        self.level_db = self.add_state("snr_db", self._parse_snr(snr_db))
        self.seed_generator = SeedGenerator()
        self.after_change: Callable[[], None] | None = None  # lets a link tell its receivers

    def _parse_snr(self, snr_db: Any) -> Any:
        return checks.number("snr_db", snr_db)

    @property
    def snr_db(self) -> Any:
        """`-10 log10` of the noise power in the occupied band. Setting it needs no recompiling."""
        return read(self.level_db)

    @snr_db.setter
    def snr_db(self, value: Any) -> None:
        if any(map(is_traced, keras.tree.flatten(value))):
            self.level_db.assign(ops.cast(ops.convert_to_tensor(value), "float32"))
        else:
            self.level_db.assign(self.checked_snr(value))
        if self.after_change:
            self.after_change()

    def at_first_users(self, snr_db: Any) -> np.ndarray:
        """All users' SNRs when the first has `snr_db`, and the others keep their distance."""
        own = np.array(self.snr_db)
        return np.add.outer(snr_db, own - own.max())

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

    def call_noise_power(
        self, shape: tuple[Tensor, ...], no: Tensor, snr_db: Tensor, training: bool
    ) -> Tensor:
        """The noise power of one call, which broadcasts against an output of this shape."""
        self.was_overridden = no is not None or snr_db is not None
        if no is not None and snr_db is not None:
            raise ValueError("Expected either `no` or `snr_db` in the call. Received: both")
        if no is not None:
            return self._aligned("no", checked_noise_power(no, "no"), shape)
        if snr_db is not None:
            snr_db = ops.cast(ops.convert_to_tensor(snr_db), "float32")
            return self._aligned("snr_db", from_db(-snr_db), shape)
        levels = ops.expand_dims(self.level_db, -1)
        has_batch = len(shape) > len(levels.shape)
        per_example = (shape[0] if has_batch else 1, *[1] * (len(shape) - 1))
        return from_db(-self.drawn_snr_db(levels, per_example, training))

    def drawn_snr_db(self, levels: Tensor, shape: tuple[Tensor, ...], training: bool) -> Tensor:
        """`levels`, moved together so that in training the highest is drawn from its range."""
        if not (training and self.train_snr_db):
            return levels
        drawn = keras.random.uniform(shape, *self.train_snr_db, "float32", self.seed_generator)
        return levels - ops.max(levels) + drawn

    def _aligned(self, name: str, values: Tensor, shape: tuple[Tensor, ...]) -> Tensor:
        return on_leading_axes(name, values, shape)

    def noise(self, shape: tuple[Tensor, ...], power: Tensor) -> Tensor:
        return ops.sqrt(power)[..., None] * complex_normal(shape, self.seed_generator)


@register
class AWGNChannel(NoiseChannel):
    """Adds white Gaussian noise, fresh on every call, in training and inference alike.

    `channel(x, no)` takes the noise power for one call as Sionna's `AWGN` does, and
    `channel(x, snr_db=...)` takes it in dB. Either is a number, or a tensor whose axes are the
    leading ones of `x`.

    Args:
        snr_db: `-10 log10(no)`, where `no` is the noise power in the occupied band. It is the SNR
            of a signal of power 1, and the peak SNR behind an amplifier that saturates at 1.
        oversampling: That of the signal: 1 on symbols or subcarriers, the modulator's on samples.
            In a Sequential or functional model it comes from upstream. Elsewhere it is required,
            because a wrong guess would silently shift the SNR.
        train_snr_db: `(low, high)`. In training, each example draws its SNR from this range.
        framing: Instead of `oversampling`, the modulator's `Framing`.

    >>> noise = AWGNChannel(snr_db=10, oversampling=1)(np.zeros((100, 1000), "complex64"))
    >>> round(float(np.var(noise)), 2)
    0.1
    """

    def __init__(
        self,
        snr_db: float,
        *,
        oversampling: int | None = None,
        train_snr_db: tuple[float, float] | None = None,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(snr_db, oversampling, framing, train_snr_db, **kwargs)

    def call(
        self, signal: Tensor, no: Tensor = None, snr_db: Tensor = None, training: bool = False
    ) -> Tensor:
        return self.add_noise(signal, self.band_share(signal), no, snr_db, training)

    def add_noise(
        self, signal: Tensor, band_share: float, no: Tensor, snr_db: Tensor, training: bool
    ) -> Tensor:
        def add(x: Tensor) -> Tensor:
            shape = ops.shape(x)[: len(signal_shape(x))]
            power = self.call_noise_power(shape, no, snr_db, training) / band_share
            return x + in_form_of(x, self.noise(shape, power))

        return in_form_of(signal, fused(add, as_signal(signal)))


@register
class BroadcastChannel(NoiseChannel):
    """Sends a signal `[..., S]` to `U` users, each with independent noise: `[..., U, S]`.

    A call takes `no` or `snr_db` as in `AWGNChannel`, with a last axis for the users.

    Args:
        snr_db: One SNR per user, as in `AWGNChannel`, with the best channel first.
        oversampling, framing: As in `AWGNChannel`.
        train_snr_db: `(low, high)`. In training, each example draws the first user's SNR from
            this range, and the other users keep their distance below it.

    >>> tuple(BroadcastChannel((15, 6), oversampling=1)(np.zeros((8, 1), "complex64")).shape)
    (8, 2, 1)
    """

    def __init__(
        self,
        snr_db: Sequence[float],
        oversampling: int | None = None,
        train_snr_db: tuple[float, float] | None = None,
        *,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(snr_db, oversampling, framing, train_snr_db, **kwargs)

    def _parse_snr(self, snr_db: Any) -> list[float]:
        return check_user_snrs(snr_db)

    def _aligned(self, name: str, values: Tensor, shape: tuple[Tensor, ...]) -> Tensor:
        if tuple(values.shape[-1:]) != (shape[-2],):
            what = f"a tensor with a last axis for the {shape[-2]} users"
            raise ValueError(checks.expected(name, what, f"shape {tuple(values.shape)}"))
        users = [on_leading_axes(name, own, shape[:-2]) for own in ops.unstack(values, axis=-1)]
        return ops.stack(users, axis=-1)[..., None]

    def call(
        self, signal: Tensor, no: Tensor = None, snr_db: Tensor = None, training: bool = False
    ) -> Tensor:
        x = to_iq(signal)
        shape = self.output_signal_shape(ops.shape(x)[:-1])
        power = self.call_noise_power(shape, no, snr_db, training) / self.band_share(x)
        return in_form_of(signal, ops.expand_dims(x, -3) + self.noise(shape, power))

    def output_signal_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], self.level_db.shape[0], shape[-1])
