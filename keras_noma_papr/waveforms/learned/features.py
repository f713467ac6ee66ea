"""What the learned networks see of a `Ring`, and the spectral shapes that they learn."""

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import squared_magnitude
from keras_noma_papr.waveforms.ring import Ring

NUM_COSINES = 12


def soft_power(x: Tensor) -> Tensor:
    """A feature that follows the power near 1, and grows only as the amplitude far above it.

    It is 0 at a power of 1, with a slope of 4/3.
    """
    return 4 * ops.sqrt(squared_magnitude(x) + 1.25) - 6


def window(values: Tensor, size: int, closing_sign: int = 1) -> Tensor:
    """Real `[B, K, C]` to `[B, K, size * C]`: the values around each symbol time."""
    count, reach = values.shape[1], size // 2
    before = values[:, count - reach :] * closing_sign
    after = values[:, :reach] * closing_sign
    padded = ops.concatenate([before, values, after], axis=1)
    return ops.concatenate([padded[:, tap : tap + count] for tap in range(size)], axis=-1)


def seen_from(frame: Tensor, channels: Tensor, size: int, ring: Ring) -> Tensor:
    """The window around each symbol time, turned back by that time's `frame` `[B, K, 1, 2]`.

    The result, `[B, K, 2 * size * C]`, stays the same when channels and frame turn together.
    """
    i, q = (window(part, size, ring.closing_sign) for part in ops.unstack(channels, axis=-1))
    cos, sin = ops.unstack(frame, axis=-1)
    return ops.concatenate([i * cos + q * sin, q * cos - i * sin], axis=-1)


def spectral_shapes(coefficients: Tensor, count: int) -> list[Tensor]:
    """Smooth, even gains `[N, 1]` across the band, one for each row of cosine coefficients."""
    frequency = (np.arange(count) - (count - 1) / 2) / count
    cosines = np.cos(np.pi * np.outer(np.arange(NUM_COSINES), frequency)).astype("float32")
    return ops.unstack(ops.exp(ops.matmul(coefficients, cosines))[..., None])


def tapers(depths: list[float]) -> np.ndarray:
    """Coefficients for the gains `exp(depth * cos(2 pi f))`."""
    return np.outer(depths, np.arange(NUM_COSINES) == 2)
