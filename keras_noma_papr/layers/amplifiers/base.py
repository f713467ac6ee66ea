from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.compilation import fused
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.iq import in_form_of, signal_length, to_iq
from keras_noma_papr.ops.memory import resample

AN_AMPLIFIER = "an Amplifier, such as RAPPAmplifier(p=2)"


class Amplifier(SignalLayer):
    """Base of the amplifiers that a link takes. A subclass writes `amplify` and sets two levels.

    Attributes:
        saturation: The largest output amplitude, from which output back-off is counted.
        input_saturation: The input amplitude that the small-signal gain would take to
            `saturation`, from which input back-off is counted.
        has_memory: Whether the output depends on other samples than the present one. A link's
            receiver then calibrates one gain per subcarrier. Without memory, the gain must depend
            on the amplitude alone.
        sample_rate: The rate in hertz at which that memory holds. A link resamples to it.
    """

    saturation: float
    input_saturation: float
    fixed = ("saturation", "input_saturation")
    has_memory = False
    sample_rate: float | None = None

    def amplify(self, x: Tensor) -> Tensor:
        """Maps I/Q samples `[..., T, 2]` to the same shape. A row is one period of a signal."""
        raise NotImplementedError

    def call(self, signal: Tensor) -> Tensor:
        def amplify(x: Tensor) -> Tensor:
            return in_form_of(x, self.amplify(to_iq(x)))

        return amplify(signal) if self.has_memory else fused(amplify, signal)

    def at_rate(self, x: Tensor, sample_rate: float | None) -> Tensor:
        """The output for periodic I/Q samples at another rate than the amplifier's own."""
        if self.sample_rate is None or sample_rate is None:
            return self(x)
        size = signal_length(x.shape[:-1])
        return resample(self(resample(x, round(size * self.sample_rate / sample_rate))), size)

    def arguments(self) -> dict[str, Any]:
        return arrays_as_text(super().arguments())


def arrays_as_text(arguments: dict[str, Any]) -> dict[str, Any]:
    """JSON has no complex numbers, but NumPy reads them back from text without loss."""
    return {
        key: value.astype(str).tolist() if isinstance(value, np.ndarray) else value
        for key, value in arguments.items()
    }


def memoryless(amplifiers: Any) -> list[Amplifier]:
    """A checked list, for a layer that calls their `amplify`."""
    what = "a list of amplifiers without memory"
    checked = list(checks.sequence("amplifiers", amplifiers, what))
    for own in checked:
        if checks.instance("amplifiers", own, Amplifier, what).has_memory:
            raise ValueError(checks.expected("amplifiers", what, own))
        own.built = True  # Keras does not see `amplify` called
    return checked


def number_array(name: str, value: Any, dtype: type, ndim: int, what: str) -> np.ndarray:
    """A finite, non-empty array with `ndim` axes. `what` says what is wanted."""
    try:
        array: np.ndarray = np.array(value, complex)
    except (TypeError, ValueError) as error:
        raise TypeError(checks.expected(name, what, value)) from error
    if array.ndim != ndim or not array.size or not np.isfinite(array).all():
        raise ValueError(checks.expected(name, f"finite, and {what}", array))
    if dtype is not complex and np.any(array != (array := array.real.astype(dtype))):
        raise ValueError(checks.expected(name, what, value))
    return array
