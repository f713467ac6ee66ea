from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.replicas import sum_over_replicas
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.losses.acpr import ACPRLoss
from keras_noma_papr.ops.fourier import centred, dft
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import squared_magnitude
from keras_noma_papr.ops.power import leakage_db, sum_by_antenna
from keras_noma_papr.ops.stream import symbol_window
from keras_noma_papr.standards.nr import NRCarrier, check_carrier

# The window's spectrum is sampled this often per subcarrier.
FINE_STEPS = 16

# The weights of one symbol at evenly spaced times of a raised-cosine fade into the next.
FADE_WEIGHTS = np.sin(np.pi / 2 * (np.arange(4) + 0.5) / 4).astype("float32") ** 2


@register
class ACLRLoss(ACPRLoss):
    """`weight` times the dB by which the ACLR on an NR carrier falls short, and 0 once it is met.

    It works on single symbols. Each bin of their mean spectrum counts with the share of it that
    the stream's window would put into each of the standard's filters. A slot lies where its
    allocation is. Any other link is a scale model of the whole carrier, which trains faster.
    In a link it also counts the distortion where two windowed symbols overlap (WOLA), which limits
    the drive of a waveform with a constant envelope.

    Args:
        carrier: An `NRCarrier`.
        aclr_db: The ACLR to reach, a positive number. By default the carrier's limit.
        window: As in `evaluation.stream`.
        oversampling: The modulator's. It must be 4 or more, to hold the adjacent channels.
        cyclic_prefix, weight, framing, antenna_axes: As in `ACPRLoss`.

    >>> flat_spectrum = np.eye(1, 288, dtype="complex64")
    >>> round(float(ACLRLoss(standards.NRCarrier(), oversampling=4)(None, flat_spectrum)), 1)
    45.2
    """

    tap = "stream"

    def __init__(
        self,
        carrier: NRCarrier,
        aclr_db: float | None = None,
        window: float | None = None,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        weight: float = 1.0,
        *,
        framing: Framing | None = None,
        antenna_axes: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        self.carrier = check_carrier(carrier)
        self.window = window
        self.crossfade = carrier.crossfade(window)
        limit = carrier.aclr_limit_db if aclr_db is None else checks.positive("aclr_db", aclr_db)
        kwargs |= {"framing": framing, "antenna_axes": antenna_axes}
        super().__init__(oversampling, cyclic_prefix, -limit, weight, **kwargs)

    @property
    def aclr_db(self) -> float:
        return -self.target_db

    def with_crossfades(self, samples: Tensor, radiated: Tensor, amplify: Callable) -> Tensor:
        """The `radiated` rows, and as many mixtures of two, scaled by their shares of the time."""
        share = self.crossfade / (self.carrier.fft_size + self.carrier.prefixes[-1])
        weights = ops.take(FADE_WEIGHTS, ops.arange(ops.shape(samples)[0]) % len(FADE_WEIGHTS))
        weights = ops.reshape(weights, (-1, *[1] * (len(samples.shape) - 1)))
        mixed = amplify(weights * samples + (1 - weights) * ops.roll(samples, 1, axis=0))
        return ops.concatenate([radiated * (1 - share) ** 0.5, mixed * share**0.5]) * 2**0.5

    def measure(self, x: Tensor) -> Tensor:
        carrier = self.carrier
        centres = np.r_[0, carrier.adjacent_offsets]
        widths = np.where(centres, carrier.adjacent_bandwidth, carrier.measurement_bandwidth)
        powers = self.filtered_powers(x, centres, widths)
        return leakage_db(powers[:, 0], ops.max(powers[:, 1:], axis=1))

    def filtered_powers(self, x: Tensor, centres: np.ndarray, widths: np.ndarray) -> Tensor:
        """`[antennas, filters]`: the mean power in square filters on the carrier, in hertz."""
        framing = self.framing_of(x)
        if framing.band_share > 1 / 4:
            raise ValueError(checks.expected("oversampling", "4 or more", framing.oversampling))
        bins = (
            squared_magnitude(dft(framing.symbols(self.checked_for_prefix(x))))
            / framing.symbol_size
        )
        bins = ops.mean(bins, axis=-2) if framing.is_stream else bins
        counted = ops.concatenate([bins, ops.ones_like(bins[..., :1])], axis=-1)
        sums = sum_over_replicas(sum_by_antenna(counted, self.antenna_axes))
        return ops.matmul(sums[:, :-1] / sums[:, -1:], self._shares(framing, centres, widths).T)

    def _shares(self, framing: Framing, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """`[filters, bins]`."""
        carrier, size = self.carrier, self.carrier.fft_size
        window = symbol_window(size + carrier.prefixes[-1], self.crossfade)
        leakage = abs(np.fft.fftshift(np.fft.fft(window, FINE_STEPS * size))) ** 2
        below = (np.cumsum(leakage) - leakage / 2) / leakage.sum()
        # Frequencies are in the carrier's subcarriers. In a scale model, a bin stands for several.
        scale = carrier.num_subcarriers / len(framing.band)
        middle = framing.band[len(framing.band) // 2]
        scale, middle = (1, 0) if framing.is_stream else (scale, middle)
        within = (np.arange(np.ceil(scale)) + 0.5) / np.ceil(scale)
        tones = (
            scale * np.add.outer(np.subtract(centred(framing.symbol_size), middle), within) - 0.5
        )
        edges = np.array([centres - widths / 2, centres + widths / 2]) / carrier.subcarrier_spacing
        distances = FINE_STEPS * np.subtract.outer(edges, tones)
        low, high = np.interp(distances, centred(FINE_STEPS * size), below)
        return (high - low).mean(axis=-1).astype("float32")
