from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.iq import in_form_of, to_iq

__all__ = ["Amplifier"]


class Amplifier(SignalLayer):
    """Base of the amplifiers that a link takes. A subclass writes `amplify` and sets two levels.

    Attributes:
        saturation: The largest output amplitude, from which output back-off is counted.
        input_saturation: The input amplitude that the small-signal gain would take to
            `saturation`, from which input back-off is counted.
        has_memory: Whether the output depends on other samples than the present one. A link's
            receiver then calibrates one gain per subcarrier.
    """

    saturation: float
    input_saturation: float
    has_memory = False

    def amplify(self, x: Tensor) -> Tensor:
        """Maps I/Q samples `[..., T, 2]` to the same shape."""
        raise NotImplementedError

    def call(self, signal: Tensor) -> Tensor:
        return in_form_of(signal, self.amplify(to_iq(signal)))
