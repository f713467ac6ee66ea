import math
from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.rapp import RAPPAmplifier
from keras_noma_papr.ops.envelope import rotate
from keras_noma_papr.ops.iq import TINY, squared_magnitude


@register
class ModifiedRAPPAmplifier(RAPPAmplifier):
    """Rapp's amplitude curve, and a phase shift of `a r**q1 / (1 + (r / b)**q2)` at `r = abs(x)`.

    The defaults are the CMOS amplifier of IEEE 802.11ad.

    Args:
        p, saturation, gain: As in `RAPPAmplifier`.
        a: In radians. Tables usually give it in degrees, as 2560 for the default.
        b: The input amplitude at which the phase curve bends.
        q1, q2: The exponents of the phase curve.

    >>> y = ModifiedRAPPAmplifier()(np.array([0.114], "complex64"))
    >>> round(float(np.angle(complex(y[0]), deg=True)), 2)
    6.98
    """

    def __init__(
        self,
        p: float = 0.81,
        saturation: float = 0.58,
        gain: float = 4.65,
        a: float = math.radians(2560),
        b: float = 0.114,
        q1: float = 2.4,
        q2: float = 2.3,
        **kwargs: Any,
    ) -> None:
        super().__init__(p, saturation, gain, **kwargs)
        self.a = checks.number("a", a)
        self.b = checks.positive("b", b)
        self.q1, self.q2 = checks.positive("q1", q1), checks.positive("q2", q2)

    def amplify(self, x: Tensor) -> Tensor:
        # In logarithms neither power of the amplitude overflows.
        level = 0.5 * ops.log(squared_magnitude(x) / self.b**2 + TINY)
        curve = ops.exp(self.q1 * level - ops.softplus(self.q2 * level))
        return rotate(super().amplify(x), self.a * self.b**self.q1 * curve)
