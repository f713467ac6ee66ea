from typing import Any

from keras import ops

from keras_noma_papr.backend.compilation import outside_trace
from keras_noma_papr.backend.export import is_portable_export
from keras_noma_papr.backend.graph import ancestors
from keras_noma_papr.backend.tensors import Tensor, read, require
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.layers.running_estimate import RunningEstimate
from keras_noma_papr.ops.iq import divide, in_form_of, squared_magnitude, to_iq
from keras_noma_papr.ops.power import bussgang_gain

ADVICE = (
    "Call `layer.adapt(x, y)` on the amplifier's input and output, or train with "
    "`layer(received, amplifier_input=x, amplifier_output=y)`."
)


@register
class BussgangCompensator(SignalLayer):
    """Divides a signal by the amplifier's gain `E[out * conj(in)] / E[abs(in)**2]`.

    That leaves the amplifier's input, plus distortion that is uncorrelated with it. The gain is
    saved with the model, and there are two ways to set it:

    - `layer(received, amplifier_input=x, amplifier_output=y)` uses the batch's gain in training,
      and `fit` or `calibrate` stores it for inference;
    - `layer.adapt(x, y)` measures it once, for a `Sequential`.

    Without a gain, and after a `BackOff` upstream is changed, the layer raises, or gives NaN in
    compiled code. Eq. 5 of Huleihel et al. is the conjugate of this gain, which is the same only
    while the amplifier keeps the phase.

    >>> x = np.ones((4, 8), "complex64")
    >>> layer = BussgangCompensator()
    >>> layer.adapt(x, 0.5j * x)
    >>> layer.gain
    0.5j
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.estimate = RunningEstimate(2, is_gain=True)

    @property
    def gain(self) -> complex:
        """The stored gain, which is 0 until it is tracked or adapted."""
        return complex(*read(self.estimate.value))

    def adapt(self, amplifier_input: Tensor, amplifier_output: Tensor) -> None:
        """Stores the gain between two signals of the same shape."""
        gain = bussgang_gain(*_as_pair(amplifier_input, amplifier_output))
        message = "Expected `amplifier_input` and `amplifier_output` to be finite and correlated."
        self.estimate.set(require(squared_magnitude(gain) > 0, gain, message))

    def call(
        self,
        signal: Tensor,
        amplifier_input: Tensor | None = None,
        amplifier_output: Tensor | None = None,
        training: bool = False,
    ) -> Tensor:
        gain = self.current_gain(amplifier_input, amplifier_output, training)
        return in_form_of(signal, divide(to_iq(signal), gain))

    def current_gain(
        self,
        amplifier_input: Tensor = None,
        amplifier_output: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        """The I/Q gain that a call with these arguments divides by."""
        if amplifier_input is None and amplifier_output is None:
            gain = self.estimate.stored(ADVICE)
            is_set = ops.not_equal(squared_magnitude(gain), 0)
            message = f"Expected a calibrated BussgangCompensator. {ADVICE}"
            if is_portable_export():  # or the file would give nothing but NaN
                with outside_trace():
                    if self.estimate.is_missing:
                        raise ValueError(message)
            return require(is_set, gain, message)
        x, y = _as_pair(amplifier_input, amplifier_output)
        return self.estimate.choose(bussgang_gain(x, y), x, training)

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> Any:
        self.estimate.follow(layer for layer, _ in ancestors(signal))
        return super().compute_output_spec(signal)

    def build(self, signal_shape: Any) -> None:
        """Keras wants this name for the shape when `call` takes several tensors."""


def _as_pair(amplifier_input: Tensor, amplifier_output: Tensor) -> tuple[Tensor, Tensor]:
    if amplifier_input is None or amplifier_output is None:
        raise ValueError("Expected both `amplifier_input` and `amplifier_output`. Received: one")
    x = to_iq(amplifier_input, "amplifier_input")
    y = to_iq(amplifier_output, "amplifier_output")
    sizes = zip(x.shape, y.shape, strict=False)
    if len(x.shape) != len(y.shape) or any(None not in (a, b) and a != b for a, b in sizes):
        raise ValueError(
            "Expected `amplifier_input` and `amplifier_output` to have the same shape. "
            f"Received: {tuple(x.shape[:-1])} and {tuple(y.shape[:-1])}"
        )
    return x, y
