from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier, number_array
from keras_noma_papr.ops.envelope import clip, with_gain_table
from keras_noma_papr.ops.iq import pairs

# The table is resampled to even steps, so that a look-up needs no search.
STEPS = 4096


@register
class LookUpTableAmplifier(Amplifier):
    """An amplifier given by its AM/AM and AM/PM curves, such as a measured power sweep.

    Gain and phase follow a smooth, shape-preserving curve through the points. Below the first
    point the gain is held, and above the last one the output is held.

    Args:
        inputs: Input amplitudes, rising.
        outputs: The output for each: its amplitude, times `exp(1j * phase)` if there is AM/PM.

    >>> amplifier = LookUpTableAmplifier([0.5, 1, 2], [1, 1.8, 2j])
    >>> np.round(complex(amplifier(np.array([9], "complex64"))[0]).imag, 4).item()
    2.0
    """

    def __init__(self, inputs: Any, outputs: Any, **kwargs: Any) -> None:
        from scipy.interpolate import PchipInterpolator

        super().__init__(**kwargs)
        self.inputs = number_array("inputs", inputs, float, 1, "a list of amplitudes")
        self.outputs = number_array("outputs", outputs, complex, 1, "a list of complex outputs")
        if self.inputs[0] < 0 or self.inputs[-1] == 0 or np.any(np.diff(self.inputs) <= 0):
            raise ValueError(checks.expected("inputs", "rising amplitudes, not in dB", inputs))
        driven = self.inputs > 0
        if self.outputs.shape != self.inputs.shape or not self.outputs[driven].all():
            what = f"{len(self.inputs)} values, one per input, and 0 only for an input of 0"
            raise ValueError(checks.expected("outputs", what, outputs))
        knots = self.inputs[driven]
        gains = (self.outputs[driven] / knots)[np.r_[0, : len(knots)]]
        curve = PchipInterpolator(np.r_[0, knots], np.c_[abs(gains), np.unwrap(np.angle(gains))])
        amplitudes = np.linspace(0, knots[-1], STEPS + 1)
        gain, phase = curve(amplitudes).T
        self.max_input = float(knots[-1])
        self.saturation = float(np.max(gain * amplitudes))
        self.input_saturation = self.saturation / float(gain[0])
        self.gains = pairs(gain * np.exp(1j * phase) * self.max_input)

    def amplify(self, x: Tensor) -> Tensor:
        return with_gain_table(clip(x / self.max_input, 1.0), ops.convert_to_tensor(self.gains))
