from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.ops.fourier import apply_matrix, centred, iq_matrix
from keras_noma_papr.ops.iq import signal_length
from keras_noma_papr.ops.noise import complex_normal

MAX_TAPS = 1024


@register
class RayleighTaps(FadingChannel):
    """Multipath on subcarriers `[..., N]`: Rayleigh taps of equal power, one sample apart.

    Args:
        num_taps: A link needs a cyclic prefix of one sample fewer.
        normalize: Scales each draw to a power of exactly 1, so that only its shape varies.
        return_response: As in `FadingChannel`.

    >>> faded = RayleighTaps(4, normalize=True)(np.ones((1, 72), "complex64"))
    >>> round(float(np.mean(np.abs(faded) ** 2)), 3)
    1.0
    """

    def __init__(
        self,
        num_taps: int = 4,
        normalize: bool = False,
        return_response: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(return_response, **kwargs)
        self.num_taps = checks.integer("num_taps", num_taps, 1, MAX_TAPS)
        self.normalize = bool(normalize)

    def delay_in_samples(self, grid: Any) -> float:
        if grid is None:
            raise ValueError("Expected RayleighTaps on a link with OFDM. Use BlockFading here.")
        if grid.slot:
            prefix = min(grid.slot.prefixes) * grid.num_subcarriers // grid.slot.fft_size
            checks.integer("num_taps", self.num_taps, 1, prefix + 1)
        return self.num_taps - 1

    def draw(self, shape: tuple[Tensor, ...]) -> Tensor:
        count = signal_length(shape)
        checks.integer("num_taps", self.num_taps, 1, count)
        taps = complex_normal((*shape[:-1], self.num_taps), self.seed_generator)
        energy = ops.sum(taps * taps, (-2, -1), keepdims=True) if self.normalize else self.num_taps
        turns = np.outer(range(self.num_taps), centred(count)) / count
        return apply_matrix(taps * energy**-0.5, iq_matrix(np.exp(-2j * np.pi * turns)))
