from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.ops.constellations import standard_points
from keras_noma_papr.ops.iq import multiply, squared_magnitude
from keras_noma_papr.ops.messages import decided_bit_logits
from keras_noma_papr.ops.qam import MIN_NOISE_POWER
from keras_noma_papr.receivers.observation import Observation
from keras_noma_papr.receivers.ofdm import OFDMReceiver
from keras_noma_papr.waveforms.base import PlainOFDM
from keras_noma_papr.waveforms.grid import Grid


@register
class RateSplittingReceiver(OFDMReceiver):
    """Demaps a user's own stream and the common one jointly, and takes the others as noise.

    Its `channel_response` is `[B, 2, N]`: the gain of its own stream, and that of the common one.

    Args:
        grid: The link's sizes.
        common_bits: In each symbol of the common stream.
        subcarriers: Where that stream carries this user's bits.
    """

    def __init__(
        self, grid: Grid, common_bits: int, subcarriers: Sequence[int], **kwargs: Any
    ) -> None:
        super().__init__(PlainOFDM(), grid, channel_knowledge="perfect", **kwargs)
        self.common_bits = common_bits
        self.subcarriers = tuple(subcarriers)
        self.demapper.built = True  # it is not used

    def input_specs(self) -> dict[str, keras.InputSpec]:
        gains = keras.InputSpec("float32", (None, 2, self.grid.num_subcarriers, 2))
        return super().input_specs() | {"channel_response": gains}

    def estimate(self, seen: Observation) -> tuple[Tensor, Tensor]:
        """The log-likelihoods `[pairs of points, B, N]`. Their noise is already in them."""
        if tuple(seen.response.shape[1:-1]) != (2, self.grid.num_subcarriers):
            what = f"of shape [batch, 2, {self.grid.num_subcarriers}]"
            raise ValueError(checks.expected("channel_response", what, seen.response.shape))
        gain = multiply(self.constants.response.value, self.compensator.current_gain())
        own, common = ops.unstack(multiply(seen.response, gain), axis=1)
        own_points = standard_points(self.grid.bits_per_symbol).astype("float32")
        common_points = standard_points(self.common_bits).astype("float32")
        rest = seen.values - multiply(common, common_points[:, None, None])
        errors = rest[None] - multiply(own, own_points[:, None, None])[:, None]
        power = seen.noise_power + self.constants.distortion_power + MIN_NOISE_POWER
        scores = -squared_magnitude(errors) / power
        return ops.reshape(scores, (len(own_points) * len(common_points), -1)), power

    def demap(self, symbols: Tensor, error_power: Tensor) -> Tensor:
        size, count = self.grid.bits_per_symbol, self.grid.num_subcarriers
        logits = ops.transpose(decided_bit_logits(symbols, ops.logsumexp))
        logits = ops.reshape(logits, (-1, count * (size + self.common_bits)))
        places = np.arange(logits.shape[-1]).reshape(count, -1)
        wanted = np.r_[places[:, :size].ravel(), places[list(self.subcarriers), size:].ravel()]
        return ops.take(logits, wanted.astype("int32"), axis=-1)
