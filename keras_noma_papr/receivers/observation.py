from typing import NamedTuple

from keras_noma_papr.backend.tensors import Tensor

# What a receiver in fading is given, for each kind of CSI.
CHANNEL_INPUTS = {"perfect": "channel_response", "noisy": "channel_estimate", "pilots": "pilots"}


class Observation(NamedTuple):
    """All that one user's receiver is given. What a link does not use is `None`.

    Attributes:
        values: I/Q subcarriers, or the symbols of a link without OFDM.
        noise_power: Before the noise is added, that of any interference.
        response: The channel's gain on each, and `response_error` the power of the noise on that.
        pilots: The subcarriers of a separate pilot symbol.
        gain: In training, the batch's Bussgang gain, in place of the stored one.
    """

    values: Tensor
    noise_power: Tensor = None
    response: Tensor = None
    response_error: Tensor = None
    pilots: Tensor = None
    side_information: Tensor = None
    gain: Tensor = None
