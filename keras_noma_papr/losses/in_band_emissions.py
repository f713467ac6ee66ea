from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.replicas import sum_over_replicas
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import Framed
from keras_noma_papr.losses.base import HingeLoss
from keras_noma_papr.ops.fourier import dft_bins
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import TINY, nonzero, squared_magnitude
from keras_noma_papr.ops.power import check_room_for_acpr
from keras_noma_papr.ops.units import from_db, to_db
from keras_noma_papr.standards.emissions import shoulder_db

# Beside the band, the power is averaged over blocks of this share of its width.
BLOCK_SHARE = 1 / 36


@register
class InBandEmissionLoss(Framed, HingeLoss):
    """`weight` times the dB by which the spectrum beside the band exceeds a handset's limit.

    This is the sloping term of the limit on in-band emissions, which any allocation meets with it.
    Without it, training for an ACLR piles the leakage up just outside the band.

    Args:
        evm_limit: That of the constellation, which sets the level.
        oversampling, cyclic_prefix, weight, framing: As in `ACPRLoss`.

    >>> flat_spectrum = np.eye(1, 288, dtype="complex64")
    >>> round(float(InBandEmissionLoss(oversampling=4)(None, flat_spectrum)))
    23
    """

    tap = "amplifier"

    def __init__(
        self,
        evm_limit: float = 0.175,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        weight: float = 1.0,
        *,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, **kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)
        self.evm_limit = checks.number("evm_limit", evm_limit, 1e-3, 1)

    def measure(self, x: Tensor) -> Tensor:
        check_room_for_acpr(framing := self.framing_of(x))
        band = framing.band
        count = len(framing.band)
        symbols = framing.symbols(self.checked_for_prefix(x))
        bins = dft_bins(symbols, range(band.start - count, band.stop + count), 1.0)
        powers = sum_over_replicas(ops.sum(ops.reshape(squared_magnitude(bins), (-1, 3, count)), 0))
        lower, main, upper = ops.unstack(powers)
        blocks = np.arange(count) // max(1, round(BLOCK_SHARE * count))
        means = np.eye(blocks[-1] + 1)[blocks] / np.bincount(blocks)
        means /= from_db(shoulder_db(self.evm_limit, np.arange(count) @ means / count))
        levels = ops.matmul(ops.stack([ops.flip(lower, 0), upper]), means.astype("float32"))
        return to_db(ops.max(levels) / nonzero(ops.mean(main)) + TINY)
