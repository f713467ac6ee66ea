from typing import Any, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.impairments.base import (
    FramedImpairment,
    per_example,
)
from keras_noma_papr.ops.envelope import rotate
from keras_noma_papr.ops.fourier import centred, inverse_dft
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.noise import complex_normal
from keras_noma_papr.standards.phase_noise import phase_noise_density


@register
class PhaseNoise(FramedImpairment):
    """The phase noise of TR 38.803's oscillators, drawn afresh for each example.

    It holds the frequencies from half a cycle per row up to the sample rate. Slower drift would
    rotate the whole row alike, which a channel estimate removes.

    Args:
        carrier_frequency: In hertz. The nearest of the models for 29.55, 45 and 70 GHz is scaled.
        subcarrier_spacing: In hertz. A link sets its own.
        rms: Scales the model to this RMS phase, in radians.
        oversampling, cyclic_prefix, framing: As in `ACPRLoss`.

    >>> noise = PhaseNoise(30e9, 120e3, rms=0.1, oversampling=1)
    >>> y = keras.ops.convert_to_numpy(noise(np.ones((2000, 64), "complex64")))
    >>> round(float(np.std(np.angle(y))), 2)
    0.1
    """

    def __init__(
        self,
        carrier_frequency: float,
        subcarrier_spacing: float | None = None,
        rms: float | None = None,
        *,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)
        self.carrier_frequency = checks.number("carrier_frequency", carrier_frequency, 1e8, 1e12)
        self.subcarrier_spacing = checks.optional_positive("subcarrier_spacing", subcarrier_spacing)
        self.rms = checks.optional_positive("rms", rms)

    def for_link(self, framing: Framing, subcarrier_spacing: float | None) -> Self:
        return self.copy_for(
            framing, subcarrier_spacing=subcarrier_spacing or self.subcarrier_spacing
        )

    def impair(self, x: Tensor, framing: Framing) -> Tensor:
        if self.subcarrier_spacing is None:
            what = "in hertz, on the PhaseNoise or on its link"
            raise ValueError(checks.expected("subcarrier_spacing", what, None))
        length = x.shape[-2]
        size = 2 * length  # so that the end of a row is not tied to its start
        step = self.subcarrier_spacing * framing.symbol_size / size
        offsets = step * np.array(centred(size))
        powers = np.where(offsets, phase_noise_density(offsets, self.carrier_frequency) * step, 0)
        if self.rms is not None:
            powers *= self.rms**2 / powers.sum()
        # The real part keeps half of the power.
        amplitudes = np.sqrt(2 * powers).astype("float32")[:, None]
        bins = ops.multiply(
            complex_normal((*per_example(x), size), self.seed_generator), amplitudes
        )
        return rotate(x, inverse_dft(bins, scale=1.0)[..., :length, 0])
