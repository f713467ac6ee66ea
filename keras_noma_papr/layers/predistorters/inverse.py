from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import AN_AMPLIFIER, Amplifier
from keras_noma_papr.layers.amplifiers.look_up_table import LookUpTableAmplifier
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.envelope import clip
from keras_noma_papr.ops.iq import (
    conjugate,
    in_form_of,
    multiply,
    nonzero,
    pairs,
    squared_magnitude,
    to_iq,
)

# The share of the peak amplitude up to which to linearise. Rapp needs endless drive for all of it.
REACH = 0.99
NEARBY = 4  # samples on either side, over which a step is judged


@register
class Predistorter(SignalLayer):
    """Goes before an amplifier, so that the two are a constant gain up to 99% of the peak output.

    It inverts the amplifier's AM/AM and AM/PM curves. If there is memory, it then runs the model
    on its own output and takes off the error that remains. Larger inputs are limited. With memory,
    it sends the iterate with the least distortion, or its input if that has less. So it is never
    worse than none, and more iterations never hurt.

    Args:
        amplifier: The model to invert. With memory, the signal must be at its sample rate.
        iterations: How often to take off the error from memory.

    >>> amplifier = SalehAmplifier(alpha_a=2)
    >>> y = amplifier(Predistorter(amplifier)(np.array([[0.4, 0.0]])))
    >>> abs(keras.ops.convert_to_numpy(y).astype(float)).round(4).tolist()
    [[0.8, 0.0]]
    """

    def __init__(self, amplifier: Amplifier, iterations: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.amplifier = checks.instance("amplifier", amplifier, Amplifier, AN_AMPLIFIER)
        self.iterations = checks.integer("iterations", iterations, 0, 100)
        self.has_memory, self.sample_rate = amplifier.has_memory, amplifier.sample_rate
        drive = amplifier.input_saturation * np.geomspace(1e-4, 30, 4000)
        curve = _output(amplifier, drive[:, None])[:, 0]
        gain = curve[0] / drive[0]
        amplitude = abs(curve)
        # Only the first drive that reaches each output counts, since a curve may fall again.
        rises = amplitude > np.r_[0, np.maximum.accumulate(amplitude)[:-1]]
        kept = rises & (np.arange(len(drive)) <= np.argmax(amplitude >= REACH * amplitude.max()))
        turned = drive * np.exp(-1j * np.angle(curve / gain))
        self.inverse = LookUpTableAmplifier(amplitude[kept] / abs(gain), turned[kept])
        self.inverse.built = amplifier.built = True  # Keras does not see `amplify` called
        self.inverse_gain = pairs(1 / gain)
        if amplifier.has_memory:
            response = np.fft.fft(_output(amplifier, drive[0] * np.eye(1, 256))) / curve[0]
            if self.iterations and abs(response - 1).max() >= 1:
                raise ValueError(
                    "Expected `amplifier` to have its main tap at zero delay, and a gain that "
                    "nowhere differs by 100% from that at DC. Shift its delays, or pass "
                    "`iterations=0` to invert only its AM/AM and AM/PM curves."
                )

    def call(self, signal: Tensor) -> Tensor:
        x = to_iq(signal)
        wanted = clip(x, self.inverse.max_input)
        if not self.amplifier.has_memory:
            return in_form_of(signal, self.inverse.amplify(wanted))
        return in_form_of(signal, self._iterated(x, wanted))

    def _iterated(self, x: Tensor, wanted: Tensor) -> Tensor:
        """For each row, the input with the least distortion: that given, or one of the iterates."""
        level = self.inverse.max_input
        asked = wanted
        step = ops.ones_like(wanted[..., :1])
        best = x
        least = _distortion(x, self._output(x))
        before = None
        for _ in range(self.iterations + 1):
            sent = self.inverse.amplify(asked)
            got = self._output(sent)
            is_better = (distortion := _distortion(x, got)) < least
            best = ops.where(is_better, sent, best)
            least = ops.minimum(distortion, least)
            # Near the peak the inverse curve is steep, so a step that did harm there is undone.
            error = wanted - got
            nearby = _nearby(squared_magnitude(wanted - got))
            if before is not None:
                did_harm = ops.stop_gradient(nearby > before[2])
                asked, error, nearby = (
                    ops.where(did_harm, old, new)
                    for old, new in zip(before, (asked, error, nearby), strict=True)
                )
                step = ops.where(did_harm, step / 2, step)
            before = asked, error, nearby
            room = 1 - ops.square(ops.square(squared_magnitude(wanted / level)))[..., None]
            asked = clip(asked + step * room * error, level)
        return best

    def _output(self, x: Tensor) -> Tensor:
        return multiply(self.amplifier.amplify(x), self.inverse_gain)


def _nearby(powers: Tensor) -> Tensor:
    """Their sum around each sample, with an axis for I and Q."""
    shifted = (ops.roll(powers, shift, axis=-1) for shift in range(-NEARBY, NEARBY + 1))
    return ops.expand_dims(sum(shifted), -1)


def _distortion(x: Tensor, y: Tensor) -> Tensor:
    """Each row's share of `y` that no constant gain on `x` explains."""

    def total(values: Tensor) -> Tensor:
        return ops.sum(values, axis=-2, keepdims=True)

    gain = total(multiply(y, conjugate(x))) / nonzero(total(squared_magnitude(x)[..., None]))
    error = squared_magnitude(y - multiply(x, gain))[..., None]
    return ops.stop_gradient(total(error) / nonzero(total(squared_magnitude(y)[..., None])))


def _output(amplifier: Amplifier, x: np.ndarray) -> np.ndarray:
    return ops.convert_to_numpy(amplifier.amplify(ops.convert_to_tensor(pairs(x)))) @ [1, 1j]
