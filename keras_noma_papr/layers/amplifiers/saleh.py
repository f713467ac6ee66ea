from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.ops.envelope import rotate
from keras_noma_papr.ops.iq import squared_magnitude


@register
class SalehAmplifier(Amplifier):
    """Saleh's model of a travelling-wave tube, whose output falls again past its peak.

    At `r = abs(x)` the amplitude is `alpha_a r / (1 + beta_a r**2)`, and the phase shift in radians
    is `alpha_phi r**2 / (1 + beta_phi r**2)`. `saturation` is the peak output. As for every
    amplifier, input back-off counts from where the small-signal gain would reach it; the peak
    itself takes 6.02 dB more input.

    >>> round(SalehAmplifier().saturation, 5)
    1.00576
    """

    def __init__(
        self,
        alpha_a: float = 2.1587,
        beta_a: float = 1.1517,
        alpha_phi: float = 4.0033,
        beta_phi: float = 9.1040,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.alpha_a = checks.positive("alpha_a", alpha_a)
        self.beta_a = checks.positive("beta_a", beta_a)
        self.alpha_phi = checks.number("alpha_phi", alpha_phi)
        self.beta_phi = checks.number("beta_phi", beta_phi, minimum=0)
        self.input_saturation = 0.5 * self.beta_a**-0.5
        self.saturation = self.alpha_a * self.input_saturation

    def amplify(self, x: Tensor) -> Tensor:
        power = squared_magnitude(x)
        gain = self.alpha_a / (1 + self.beta_a * power)
        return rotate(x * gain[..., None], self.alpha_phi * power / (1 + self.beta_phi * power))
