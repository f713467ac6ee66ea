from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import ancestors
from keras_noma_papr.backend.tensors import Tensor, require
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.layers.running_estimate import RunningEstimate
from keras_noma_papr.ops.iq import TINY, in_form_of, nonzero, squared_magnitude, to_iq
from keras_noma_papr.ops.power import mean_power


@register
class PowerNormalization(SignalLayer):
    """Scales a signal to a mean power.

    Args:
        power: The mean of `abs(x)**2` at the output.
        mode: `"average"` applies one scale to everything. That is the batch's in training, and
            until the layer is trained or adapted; then it is a stored one. `"per_example"` scales
            each example along the last axis, which the receiver cannot undo: it costs 64-QAM
            about 1.2 dB.

    `fit` ends by measuring the stored scale in inference mode, so it gives the power within 1%
    whatever lies upstream. After a training loop of your own, call `calibrate(model, x)`.

    >>> signal = PowerNormalization(power=2)(np.full((4, 8), 3j, "complex64"))
    >>> round(float(np.mean(np.abs(signal) ** 2)), 3)
    2.0
    """

    def __init__(self, power: float = 1.0, mode: str = "average", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.power = checks.positive("power", power)
        self.mode = checks.one_of("mode", mode, ("average", "per_example"))
        self.input_power = RunningEstimate(1)

    def adapt(self, signal: Tensor) -> None:
        """Stores the scale that brings `signal`, a large sample of the input, to `power`."""
        power = mean_power(to_iq(signal))
        message = "Expected `signal` to be finite and to have some power."
        self.input_power.set(require((power > TINY) & ops.isfinite(power), power, message))

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> Any:
        self.input_power.follow(layer for layer, _ in ancestors(signal))
        return super().compute_output_spec(signal)

    def call(self, signal: Tensor, training: bool = False) -> Tensor:
        x = to_iq(signal)
        if self.mode == "per_example":
            power = ops.mean(squared_magnitude(x), axis=-1)[..., None, None]
        else:
            power = self.input_power.choose(mean_power(x), x, training)
        return in_form_of(signal, x * (self.power**0.5 * ops.rsqrt(nonzero(power))))
