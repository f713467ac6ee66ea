from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.losses.acpr import ACPRLoss
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.fourier import centred, dft
from keras_noma_papr.ops.iq import nonzero, squared_magnitude
from keras_noma_papr.ops.ofdm import count_subcarriers, remove_prefix
from keras_noma_papr.ops.power import ACPR_FLOOR
from keras_noma_papr.ops.replicas import sum_over_replicas
from keras_noma_papr.ops.stream import symbol_window
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards.nr import NRCarrier, check_carrier

__all__ = ["ACLRLoss"]


@register
class ACLRLoss(ACPRLoss):
    """`weight` times the dB by which the ACLR on an NR carrier falls short, and 0 once it is met.

    It works on single symbols. Each bin of their mean spectrum counts with the share of it that
    the stream's window would put into each of the standard's filters. A link with fewer
    subcarriers than the carrier stands for it as a scale model, which trains faster.

    Args:
        carrier: An `NRCarrier`.
        aclr_db: The ACLR to reach, a positive number. By default the carrier's limit.
        window: As in `evaluation.stream`.
        oversampling: The modulator's. It must be 4 or more, to hold the adjacent channels.
        cyclic_prefix, weight: As in `ACPRLoss`.

    >>> flat_spectrum = np.eye(1, 288, dtype="complex64")
    >>> round(float(ACLRLoss(standards.NRCarrier())(None, flat_spectrum)), 1)
    45.0
    """

    def __init__(
        self,
        carrier: NRCarrier,
        aclr_db: float | None = None,
        window: float | None = None,
        oversampling: int = 4,
        cyclic_prefix: int = 0,
        weight: float = 1.0,
        **kwargs: Any,
    ) -> None:
        self.carrier, self.window = check_carrier(carrier), window
        self.crossfade = carrier.crossfade(window)
        limit = carrier.aclr_limit_db if aclr_db is None else checks.positive("aclr_db", aclr_db)
        super().__init__(*checks.framing(oversampling, cyclic_prefix, 4), -limit, weight, **kwargs)

    @property
    def aclr_db(self) -> float:
        return -self.target_db

    def measure(self, x: Tensor) -> Tensor:
        count = count_subcarriers(x.shape[:-1], self.oversampling, self.cyclic_prefix)
        bins = squared_magnitude(dft(remove_prefix(x, self.oversampling, self.cyclic_prefix)))
        spectrum = sum_over_replicas(ops.sum(ops.reshape(bins, (-1, bins.shape[-1])), axis=0))
        powers = ops.sum(spectrum * ops.convert_to_tensor(self._shares(count)), axis=1)
        return to_db(ops.max(powers[1:]) / nonzero(powers[0]) + ACPR_FLOOR)

    def _shares(self, count: int) -> np.ndarray:
        """`[channels, bins]`, the carrier's own channel first."""
        carrier, size = self.carrier, self.carrier.fft_size
        window = symbol_window(size + carrier.prefixes[-1], self.crossfade)
        leakage = abs(np.fft.fftshift(np.fft.fft(window, 16 * size))) ** 2
        below = (np.cumsum(leakage) - leakage / 2) / leakage.sum()
        # Frequencies are in the carrier's subcarriers, of which a bin may stand for several.
        scale = carrier.num_subcarriers / count
        within = (np.arange(np.ceil(scale)) + 0.5) / np.ceil(scale)
        tones = scale * np.add.outer(centred(self.oversampling * count), within) - 0.5
        centres, half = np.r_[0, carrier.adjacent_offsets], carrier.measurement_bandwidth / 2
        edges = np.add.outer([-half, half], centres) / carrier.subcarrier_spacing
        low, high = np.interp(16 * np.subtract.outer(edges, tones), centred(16 * size), below)
        return (high - low).mean(axis=-1).astype("float32")
