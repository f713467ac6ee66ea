"""A link's symbols as the continuous signal of an NR carrier."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.running import check_ofdm_link, compiled, finite
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.iq import pairs
from keras_noma_papr.ops.stream import join
from keras_noma_papr.standards.nr import NRCarrier, check_carrier

# NR's cyclic prefixes repeat after this many seconds.
HALF_SUBFRAME = 0.5e-3
MAX_SAMPLES = 2**26


@dataclasses.dataclass(frozen=True, eq=False)
class Stream:
    """Complex `samples` at `sample_rate`, and the `bits` `[symbols, num_bits]` that they carry."""

    samples: np.ndarray
    sample_rate: float
    bits: np.ndarray


def stream(
    link: Link,
    carrier: NRCarrier,
    duration: float = 0.01,
    *,
    window: float | None = None,
    seed: Any = 0,
) -> Stream:
    """What the link's transmitter sends on a carrier, before back-off. It loops without a jump.

    Symbols of power 1 get the carrier's cyclic prefixes in place of the link's own, and fade into
    each other. Every subcarrier holds data: there are no reference or control signals.

    Args:
        link: An OFDM link with the carrier's number of subcarriers.
        duration: In seconds, rounded up to half a millisecond.
        window: The length of each fade, as a share of the prefix. By default it is the longest
            that stays out of the standard's EVM windows.

    >>> carrier = standards.NRCarrier(5e6, 15e3)
    >>> sent = stream(OFDMLink(num_subcarriers=carrier.num_subcarriers), carrier, 0.001)
    >>> len(sent.bits), len(sent.samples), sent.sample_rate
    (14, 30720, 30720000.0)
    """
    check_link(link, carrier)
    prefixes = carrier.prefixes * count_half_subframes(carrier, duration)
    bits = link.transmitter.layout.random_bits(len(prefixes), seed)
    subcarriers = as_numpy(compiled(link, _subcarriers)(bits))
    samples = join(subcarriers, carrier.fft_size, prefixes, carrier.crossfade(window))
    return Stream(samples, carrier.sample_rate, bits)


def amplified(link: Link, sent: Stream) -> np.ndarray:
    """The stream after the link's back-off and amplifier."""
    return as_numpy(compiled(link, _drive_at(sent.sample_rate))(pairs(sent.samples)))


def check_link(link: Link, carrier: NRCarrier) -> None:
    check_ofdm_link(link)
    count, spacing = check_carrier(carrier).num_subcarriers, carrier.subcarrier_spacing
    if link.num_subcarriers != count or link.subcarrier_spacing not in (None, spacing):
        raise ValueError(
            f"Expected `link` to fill the carrier: use `link.replace(num_subcarriers={count}, "
            f"subcarrier_spacing={spacing})`. Received: num_subcarriers={link.num_subcarriers}, "
            f"subcarrier_spacing={link.subcarrier_spacing}"
        )


def count_half_subframes(carrier: NRCarrier, duration: float) -> int:
    checks.number("duration", duration, 1e-6, round(MAX_SAMPLES / carrier.sample_rate, 3))
    return math.ceil(round(duration / HALF_SUBFRAME, 6))


def as_numpy(x: Tensor) -> np.ndarray:
    return np.ascontiguousarray(finite(x)).view("complex64")[..., 0]


def _subcarriers(link: Link, bits: Tensor) -> Tensor:
    return link.transmitter.send(bits).subcarriers


@functools.cache
def _drive_at(sample_rate: float) -> Callable[[Link, Tensor], Tensor]:
    return lambda link, x: link.front_end.drive(x, sample_rate)
