"""Square QAM with the labels of 5G NR (TS 38.211, section 5.1), at power 1."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor, require

# Keeps logits finite on a channel without noise.
MIN_NOISE_POWER = 1e-12

# BPSK, QPSK, 8-PSK, and 16-QAM to 1024-QAM.
SIZES = (1, 2, 3, 4, 6, 8, 10)


def check_bits_per_symbol(value: Any) -> int:
    return checks.one_of("bits_per_symbol", checks.integer("bits_per_symbol", value), SIZES)


def checked_bits(bits: Tensor) -> Tensor:
    """Bits of any dtype as float32, with anything but 0 and 1 refused."""
    bits = ops.cast(bits, "float32")
    return require(ops.equal(bits * (1 - bits), 0), bits, "Expected `bits` to hold only 0 and 1.")


def wrong_bits(bits: Tensor, logits: Tensor) -> Tensor:
    """1 where a logit has the wrong sign for its float bit, 0 where it is right, NaN for NaN."""
    return ops.where(ops.isnan(logits), logits, ops.abs(bits - ops.cast(logits > 0, "float32")))


def centred_on_zero(decisions: Tensor) -> Tensor:
    """Logits as they are. Values that all lie from 0 to 1 are probabilities or hard bits."""
    are_probabilities = ops.logical_and(ops.min(decisions) >= 0, ops.max(decisions) <= 1)
    return decisions - 0.5 * ops.cast(are_probabilities, "float32")


def bit_cross_entropies(bits: Tensor, logits: Tensor) -> Tensor:
    """`-log p(bit)` in nats, for each bit of any dtype and its logit."""
    return ops.softplus(logits * (1 - 2 * ops.cast(bits, "float32")))


def checked_noise_power(noise_power: Tensor, name: str = "noise_power") -> Tensor:
    """A noise power as float32, with negative ones refused."""
    noise_power = ops.cast(ops.convert_to_tensor(noise_power), "float32")
    message = f"Expected `{name}` to be a linear power of at least 0, not dB."
    return require(ops.logical_not(noise_power < 0), noise_power, message)


def qam_map(bits: Tensor, bits_per_symbol: int) -> Tensor:
    """Float bits `[..., K * m]` to symbols `[..., K, 2]`. Even bits set I, and odd bits Q."""
    shape = (*ops.shape(bits)[:-1], bits.shape[-1] // bits_per_symbol, bits_per_symbol // 2, 2)
    return axis_level(ops.unstack(ops.reshape(1 - 2 * bits, shape), axis=-2))


def qam_demap(symbols: Tensor, bits_per_symbol: int, noise_power: Tensor | None) -> Tensor:
    """Symbols `[..., K, 2]` to logits `[..., K * m]`, exact in Gaussian noise.

    `noise_power` broadcasts against `[..., K]`. With `None`, only the nearest point on each side
    counts, at noise power 1, so that the signs are right at any SNR.
    """
    depth = bits_per_symbol // 2
    count = symbols.shape[-2]
    precision = 1.0
    if noise_power is not None:
        precision = ops.expand_dims(1 / ops.maximum(noise_power, MIN_NOISE_POWER), -1)
    if depth == 1:
        logits = symbols * (-(8**0.5) * precision)
    else:
        # I and Q separate, so 256-QAM needs 16 distances an axis instead of 256 a symbol.
        reduce = ops.max if noise_power is None else ops.logsumexp
        levels = _levels(depth).reshape(-1, 2, depth, *[1] * len(symbols.shape))
        distances = ops.square(ops.subtract(symbols, levels))
        # TensorFlow cannot reduce the nine axes that a Sionna resource grid would have here.
        scores = reduce(ops.reshape(distances * -precision, (len(levels), -1)), axis=0)
        zero, one = ops.unstack(ops.reshape(scores, (2, depth, *ops.shape(symbols))))
        logits = ops.moveaxis(one - zero, 0, -2)
    return ops.reshape(logits, (*ops.shape(symbols)[:-2], count * bits_per_symbol))


def axis_level(signs: Sequence[Any]) -> Any:
    """The level on one axis, from the signs `1 - 2 * bit` of its bits."""
    level = signs[-1]
    for place, sign in enumerate(reversed(signs[:-1]), start=1):
        level = sign * (2.0**place - level)
    return level * (2 * (4 ** len(signs) - 1) / 3) ** -0.5


def axis_levels(bits_per_symbol: int) -> np.ndarray:
    """The values that I and Q can take, lowest first."""
    count = 2 ** -(-bits_per_symbol // 2)
    return np.arange(1 - count, count, 2) / np.sqrt(2 * (count**2 - 1) / 3)


def soft_levels(
    symbols: Tensor, noise_power: Tensor, levels: np.ndarray
) -> tuple[Tensor, Tensor, Tensor]:
    """For noisy symbols: the mean of the point that was sent, the nearest one, and the variance."""
    step = float(levels[1] - levels[0])
    places = ops.clip(ops.round((symbols - float(levels[0])) / step), 0, len(levels) - 1)
    values = levels.astype("float32").reshape(-1, *[1] * len(symbols.shape))
    shares = ops.softmax(
        -ops.square(ops.subtract(symbols, values)) / noise_power[..., None], axis=0
    )
    mean = ops.sum(ops.multiply(shares, values), axis=0)
    variance = ops.sum(shares * ops.square(ops.subtract(mean, values)), axis=0)
    return mean, float(levels[0]) + step * places, sum(ops.unstack(variance, axis=-1))


@functools.cache
def _levels(depth: int) -> np.ndarray:
    """`[level, value of the bit, bit]`: the levels at which each bit is 0, and those of 1."""
    signs = np.array(list(itertools.product((1.0, -1.0), repeat=depth))).T
    levels = axis_level(list(signs))
    return np.array([[levels[sign > 0], levels[sign < 0]] for sign in signs], np.float32).T
