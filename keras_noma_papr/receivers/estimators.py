"""The pilot symbol, and the channel estimate that a receiver makes from it."""

import math
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.ops.iq import conjugate, divide, multiply, pairs, squared_magnitude
from keras_noma_papr.transmitters.pilots import pilot_subcarriers
from keras_noma_papr.waveforms.base import Grid

# Slepian sequences beyond the prefix's length; those left out hold less than 1e-7 of the power.
EXTRA_SEQUENCES = 10

# Subcarriers times sequences: twenty times that of the widest 5G carrier.
MAX_BASIS_SIZE = 2**24


class PilotEstimator(Layer):
    """The least mean square error estimate of the channel, from one received pilot symbol.

    It knows only that the channel has power 1 and that its echoes fall within the cyclic prefix.
    With echoes spread evenly there, the eigenvectors of the response's covariance are Slepian
    sequences, so the estimate shrinks the response's share in each.
    """

    def __init__(self, grid: Grid, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grid = grid
        count, span = grid.num_subcarriers, grid.cyclic_prefix
        self.basis, self.powers = _slepian_basis(count, span)
        self.centring = pairs(np.exp(1j * np.pi * np.arange(count) * span / count))
        # The pilot as it leaves the amplifier, which the link measures.
        self.pilot = self.add_state("pilot", pilot_subcarriers(count)[0])
        self.built = True

    def call(self, received: Tensor, noise_power: Tensor) -> tuple[Tensor, Tensor]:
        """The response `[..., N, 2]`, and the power `[..., N]` of its error."""
        centring = ops.convert_to_tensor(self.centring)
        rough = multiply(divide(received, self.pilot.value), centring)
        noise_power = noise_power / squared_magnitude(self.pilot.value)
        noise_power = ops.mean(noise_power, axis=-1, keepdims=True)
        trust = ops.divide(self.powers, ops.add(self.powers, noise_power))
        shares = ops.matmul(ops.swapaxes(rough, -1, -2), self.basis) * trust[..., None, :]
        smooth = ops.swapaxes(ops.matmul(shares, self.basis.T), -1, -2)
        error_power = ops.matmul((trust * noise_power)[..., None, :], self.basis.T**2)
        return multiply(smooth, conjugate(centring)), error_power[..., 0, :]


def _slepian_basis(count: int, span: int) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvectors `[count, K]` and eigenvalues `[K]` of `sinc((k - l) span / count)`."""
    from scipy.signal.windows import dpss

    if span == 0:
        return np.full((count, 1), count**-0.5, "float32"), np.full(1, count, "float32")
    size = min(count, span + EXTRA_SEQUENCES + math.ceil(math.log2(span)))
    if span == count or count * size > MAX_BASIS_SIZE:
        what = f"below {min(count, MAX_BASIS_SIZE // count - 22)} for pilots on {count} subcarriers"
        raise ValueError(checks.expected("cyclic_prefix", what, span))
    sequences, shares = dpss(count, span / 2, size, return_ratios=True)
    powers = np.maximum(shares, 1e-12) * count / span
    return sequences.T.astype("float32", order="C"), powers.astype("float32")
