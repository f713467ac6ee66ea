from typing import Any

from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.iq import multiply, squared_magnitude
from keras_noma_papr.waveforms.learned import ring
from keras_noma_papr.waveforms.learned.stage import Network, Stage

SYMBOL_WINDOW = 9
SAMPLE_WINDOW = 5
OVERSAMPLING = 2


class LearnedEncoder(Network):
    """Symbols `[..., N, 2]` to subcarriers: DFT spreading, a taper, and in-band corrections.

    The first stage reads the symbols. Each later one reads the envelope that the corrections so
    far have left after band-limiting, as a pass of clipping and filtering would.
    """

    def __init__(self, width: int, num_stages: int, taper: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.num_stages, self.taper = width, num_stages, taper
        self.shapes = self.add_trainable("shapes", ring.tapers([taper] + [0.0] * num_stages))
        sizes = [2 * SYMBOL_WINDOW] + [3 * OVERSAMPLING * SAMPLE_WINDOW] * (num_stages - 1)
        self.stages = [Stage(size, width, OVERSAMPLING) for size in sizes]

    def call(self, symbols: Tensor) -> Tensor:
        count = symbols.shape[-2]
        channels = ops.reshape(symbols, (-1, count, 1, 2))
        frame = ops.stop_gradient(ops.sign(channels)) * 0.5**0.5  # each symbol's quadrant
        taper, *shapes = ring.spectral_shapes(self.shapes, count)
        subcarriers, state = ring.from_ring(channels) * taper, None
        for stage, shape in zip(self.stages, shapes, strict=True):
            if state is None:
                features = ring.seen_from(frame, channels, SYMBOL_WINDOW)
            else:
                samples = ring.to_ring(subcarriers, OVERSAMPLING)
                envelope = ring.window(soft_power(samples), SAMPLE_WINDOW)
                turned = ring.seen_from(frame, samples, SAMPLE_WINDOW)
                features = ops.concatenate([turned, envelope], axis=-1)
            correction, state = stage(features, state)
            subcarriers = subcarriers + ring.from_ring(multiply(correction, frame)) * (0.5 * shape)
        return ops.reshape(subcarriers, ops.shape(symbols))


def soft_power(x: Tensor) -> Tensor:
    """A feature that follows the power near 1, and grows only as the amplitude far above it."""
    return 4 * ops.sqrt(squared_magnitude(x) + 1.25) - 6
