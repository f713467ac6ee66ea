from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.ops.noise import complex_normal


@register
class BlockFading(FadingChannel):
    """Rayleigh or Rician fading, with one gain for each row `[..., S]` of the signal.

    `h = sqrt(K / (K + 1)) + sqrt(1 / (K + 1)) * g`, for circular Gaussian `g` of power 1.

    Args:
        k_factor: `K`, the linear power of the direct path over that of the scattered ones. 0 is
            Rayleigh fading.
        return_response: As in `FadingChannel`.

    >>> faded = BlockFading(k_factor=4)(np.ones((100_000, 1), "complex64"))
    >>> round(float(np.var(faded)), 2)
    0.2
    """

    def __init__(self, k_factor: float = 0.0, return_response: bool = False, **kwargs: Any) -> None:
        super().__init__(return_response, **kwargs)
        self.k_factor = checks.number("k_factor", k_factor, minimum=0)

    def draw(self, shape: tuple[Tensor, ...]) -> Tensor:
        scattered = complex_normal((*shape[:-1], 1), self.seed_generator)
        direct = ops.convert_to_tensor([self.k_factor**0.5, 0.0], "float32")
        return (direct + scattered) * (self.k_factor + 1) ** -0.5
