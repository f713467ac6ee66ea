"""An OFDM symbol as a ring of `N` symbol times, on which the learned networks work.

Channels are `[B, N, C, 2]`. An even band has its centre half a subcarrier below DC, which would
turn every pulse by an angle that depends on `N`. Time signals here have that turn taken out, so
the same weights suit every `N`; in exchange they change sign where the ring closes.
"""

import numpy as np
from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import multiply, pairs
from keras_noma_papr.ops.ofdm import demodulate, modulate

NUM_COSINES = 12


def centring(count: int, oversampling: int = 1, sign: int = 1) -> np.ndarray:
    """The I/Q factors that move the centre of `count` subcarriers to DC, or back with `sign=-1`."""
    angles = sign * np.pi * (1 - count % 2) * np.arange(count * oversampling) / count / oversampling
    return pairs(np.exp(1j * angles))


def to_ring(subcarriers: Tensor, oversampling: int) -> Tensor:
    """Subcarriers `[B, N, 2]` to one channel for each of the samples in a symbol time."""
    count = subcarriers.shape[1]
    samples = multiply(modulate(subcarriers, oversampling), centring(count, oversampling))
    return ops.reshape(samples, (-1, count, oversampling, 2))


def from_ring(channels: Tensor) -> Tensor:
    """The inverse of `to_ring`. It drops all that lies outside the band."""
    _, count, oversampling, _ = channels.shape
    samples = ops.reshape(channels, (-1, count * oversampling, 2))
    return demodulate(multiply(samples, centring(count, oversampling, -1)), oversampling)


def window(values: Tensor, size: int, closing_sign: int = 1) -> Tensor:
    """Real `[B, N, C]` to `[B, N, size * C]`: the values around each symbol time."""
    count, reach = values.shape[1], size // 2
    before, after = values[:, count - reach :] * closing_sign, values[:, :reach] * closing_sign
    padded = ops.concatenate([before, values, after], axis=1)
    return ops.concatenate([padded[:, tap : tap + count] for tap in range(size)], axis=-1)


def seen_from(frame: Tensor, channels: Tensor, size: int) -> Tensor:
    """The window around each symbol time, turned back by that time's `frame` `[B, N, 1, 2]`.

    The result, `[B, N, 2 * size * C]`, stays the same when channels and frame turn together.
    """
    closing_sign = 1 if channels.shape[1] % 2 else -1
    i, q = (window(part, size, closing_sign) for part in ops.unstack(channels, axis=-1))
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
