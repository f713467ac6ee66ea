from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.ops.envelope import rapp


@register
class RAPPAmplifier(Amplifier):
    """Rapp's model of a solid-state amplifier. It compresses the amplitude and keeps the phase.

    `y = gain * x * (1 + (gain * abs(x) / saturation)**(2 p))**(-1 / (2 p))`, which is Eq. 4 of
    Huleihel et al.

    Args:
        p: Smoothness. 2 to 3 is typical, and a large value gives an ideal limiter.
        saturation: The output amplitude that the amplifier approaches.
        gain: The small-signal amplitude gain.

    >>> round(float(RAPPAmplifier(p=2)(np.array([[1.0, 0.0]]))[0, 0]), 4)
    0.8409
    """

    def __init__(
        self, p: float = 2.0, saturation: float = 1.0, gain: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.p = checks.positive("p", p)
        self.saturation = checks.positive("saturation", saturation)
        self.gain = checks.positive("gain", gain)
        self.input_saturation = self.saturation / self.gain

    def amplify(self, x: Tensor) -> Tensor:
        return rapp(x, self.p, self.saturation, self.gain)
