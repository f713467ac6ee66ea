from typing import Any

from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import multiply
from keras_noma_papr.waveforms.learned.features import (
    seen_from,
    soft_power,
    spectral_shapes,
    tapers,
    window,
)
from keras_noma_papr.waveforms.learned.stage import Network, Stage
from keras_noma_papr.waveforms.ring import Ring

SYMBOL_WINDOW = 9
SAMPLE_WINDOW = 5
OVERSAMPLING = 2

# Scales each correction, so that early steps of training change the signal gently.
STEP = 0.5


class LearnedEncoder(Network):
    """Symbols `[..., K, 2]` to subcarriers: DFT spreading, a taper, and in-band corrections.

    The first stage reads the symbols. Each later one reads the envelope that the corrections so
    far have left after band-limiting, as a pass of clipping and filtering would.
    """

    def __init__(
        self, width: int, num_stages: int, taper: float, ring: Ring, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.num_stages, self.taper = width, num_stages, taper
        self.ring = ring
        self.shapes = self.add_trainable("shapes", tapers([taper] + [0.0] * num_stages))
        sizes = [2 * SYMBOL_WINDOW] + [3 * OVERSAMPLING * SAMPLE_WINDOW] * (num_stages - 1)
        self.stages = [Stage(size, width, OVERSAMPLING) for size in sizes]

    def call(self, symbols: Tensor) -> Tensor:
        ring = self.ring
        channels = ops.reshape(symbols, (-1, ring.num_symbols, 1, 2))
        frame = ops.stop_gradient(ops.sign(channels)) * 0.5**0.5  # each symbol's quadrant
        taper, *shapes = spectral_shapes(self.shapes, ring.num_subcarriers)
        subcarriers = ring.from_channels(channels) * taper
        state = None
        for stage, shape in zip(self.stages, shapes, strict=True):
            if state is None:
                features = seen_from(frame, channels, SYMBOL_WINDOW, ring)
            else:
                samples = ring.to_channels(subcarriers, OVERSAMPLING)
                envelope = window(soft_power(samples), SAMPLE_WINDOW)
                turned = seen_from(frame, samples, SAMPLE_WINDOW, ring)
                features = ops.concatenate([turned, envelope], axis=-1)
            correction, state = stage(features, state)
            subcarriers = subcarriers + ring.from_channels(multiply(correction, frame)) * (
                STEP * shape
            )
        return ops.reshape(subcarriers, (*ops.shape(symbols)[:-2], ring.num_subcarriers, 2))
