from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier, memoryless


@register
class AmplifierArray(Amplifier):
    """Its own amplifier on each antenna of a signal `[..., antennas, T]`.

    For equal amplifiers, one alone does the same faster. Back-off counts from the mean of their
    saturated powers.

    Args:
        amplifiers: One for each antenna, without memory.

    >>> array = AmplifierArray([RAPPAmplifier(saturation=1), RAPPAmplifier(saturation=2)])
    >>> [round(abs(complex(y[0])), 2) for y in array(np.full((2, 1), 100, "complex64"))]
    [1.0, 2.0]
    """

    def __init__(self, amplifiers: Sequence[Amplifier], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.amplifiers = memoryless(amplifiers)
        levels = [(own.saturation, own.input_saturation) for own in self.amplifiers]
        self.saturation, self.input_saturation = np.sqrt(np.mean(np.square(levels), 0)).tolist()

    def amplify(self, x: Tensor) -> Tensor:
        if tuple(x.shape[-3:-2]) != (len(self.amplifiers),):
            what = f"of shape [..., {len(self.amplifiers)}, T], with a row for each amplifier"
            raise ValueError(checks.expected("signal", what, tuple(x.shape[:-1])))
        pairs = zip(self.amplifiers, ops.unstack(x, axis=-3), strict=True)
        return ops.stack([own.amplify(row) for own, row in pairs], axis=-3)
