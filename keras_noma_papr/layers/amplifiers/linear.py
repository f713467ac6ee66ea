from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier


@register
class LinearAmplifier(Amplifier):
    """No distortion at all. Back-off counts from an amplitude of 1.

    >>> link = OFDMLink(amplifier=LinearAmplifier(), input_backoff_db=0)
    >>> round(evaluation.evm(link), 4)
    0.0
    """

    saturation = input_saturation = 1.0

    def amplify(self, x: Tensor) -> Tensor:
        return x
