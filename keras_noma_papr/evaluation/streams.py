"""A link's symbols as the continuous signal of an NR carrier."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.recording import Recording
from keras_noma_papr.evaluation.running import check_ofdm_link, compiled, finite
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import pairs
from keras_noma_papr.ops.stream import join
from keras_noma_papr.standards.nr import NRCarrier, check_carrier
from keras_noma_papr.standards.slot import NUM_SYMBOLS

# NR's cyclic prefixes repeat after this many seconds.
HALF_SUBFRAME = 0.5e-3
MAX_SAMPLES = 2**26


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Stream(Recording):
    """Complex `samples` at `sample_rate`, and the bits that they carry.

    Attributes:
        bits: A row for each symbol or slot. With a code, these are the coded bits.
        is_data: For each OFDM symbol, whether it carries data and not pilots.
    """

    bits: np.ndarray
    is_data: np.ndarray


def stream(
    link: Link,
    carrier: NRCarrier | None = None,
    duration: float = 0.01,
    *,
    window: float | None = None,
    seed: Any = 0,
) -> Stream:
    """What the link's transmitter sends on a carrier, before back-off. It loops without a jump.

    Symbols of power 1 get the carrier's cyclic prefixes in place of the link's own, and overlap
    through raised-cosine windows (WOLA). The link's pilots are sent, but no control signals.

    Args:
        link: An OFDM link with a `slot`, or with the carrier's number of subcarriers.
        carrier: By default that of the slot.
        duration: In seconds, rounded up to half a millisecond, and to whole slots.
        window: The length of each overlap, as a share of the prefix. By default it is the longest
            that stays out of the standard's EVM windows.

    >>> carrier = standards.NRCarrier(5e6, 15e3)
    >>> sent = stream(OFDMLink(num_subcarriers=carrier.num_subcarriers), carrier, 0.001)
    >>> len(sent.bits), len(sent.samples), sent.sample_rate
    (14, 30720, 30720000.0)
    """
    carrier = carrier_of(link, carrier)
    prefixes = carrier.prefixes * count_half_subframes(link, carrier, duration)
    bits = link.uncoded.layout.random_bits(len(prefixes) // len(link.grid.framing.prefixes), seed)
    subcarriers = as_numpy(compiled(link, _subcarriers)(bits)).reshape(len(prefixes), -1)
    below = 12 * link.slot.first_block if link.slot else 0
    above = carrier.num_subcarriers - link.num_subcarriers - below
    same_power = (carrier.num_subcarriers / link.num_subcarriers) ** 0.5
    whole = same_power * np.pad(subcarriers, [(0, 0), (below, above)])
    samples = join(whole, carrier.fft_size, prefixes, carrier.crossfade(window))
    if link.slot:
        is_data = np.isin(np.arange(len(prefixes)) % NUM_SYMBOLS, link.slot.data_symbols)
    else:
        is_data = ~ops.convert_to_numpy(link.is_pilot_row(len(bits)))
        bits = bits[is_data]
    return Stream(samples, carrier.sample_rate, bits=bits, is_data=is_data)


def amplified(link: Link, sent: Stream, carrier: NRCarrier) -> np.ndarray:
    """The stream after the link's front end."""
    return as_numpy(compiled(link, _front_end_on(carrier))(pairs(sent.samples)))


def carrier_of(link: Link, carrier: Any) -> NRCarrier:
    """The carrier that a link is sent on: its slot's, or a given one that it fills."""
    if slot := check_ofdm_link(link).slot:
        return checks.one_of("carrier", carrier or slot.carrier, [slot.carrier])
    count = check_carrier(carrier).num_subcarriers
    spacing = carrier.subcarrier_spacing
    if link.num_subcarriers != count or link.subcarrier_spacing not in (None, spacing):
        raise ValueError(
            f"Expected `link` to fill the carrier: use `link.replace(num_subcarriers={count}, "
            f"subcarrier_spacing={spacing})`, or give it a `slot`. Received: "
            f"num_subcarriers={link.num_subcarriers}, subcarrier_spacing={link.subcarrier_spacing}"
        )
    return carrier


def count_half_subframes(link: Link, carrier: NRCarrier, duration: float) -> int:
    """The fewest that last `duration`, and that hold whole slots or whole periods of the pilot."""
    checks.number("duration", duration, 1e-6, round(MAX_SAMPLES / carrier.sample_rate, 3))
    period = link.pilot_period if link.has_pilot_symbol else len(link.grid.framing.prefixes)
    unit = period // math.gcd(period, len(carrier.prefixes))
    return unit * math.ceil(round(duration / HALF_SUBFRAME / unit, 6))


def as_numpy(x: Tensor) -> np.ndarray:
    return np.ascontiguousarray(finite(x)).view("complex64")[..., 0]


def _subcarriers(link: Link, bits: Tensor) -> Tensor:
    symbols = link.uncoded.with_pilots(link.uncoded.send(bits).subcarriers)
    return link.on_air(symbols, lambda: pairs(link.uncoded.pilots.values))


@functools.cache
def _front_end_on(carrier: NRCarrier) -> Callable[[Link, Tensor], Tensor]:
    def run(link: Link, x: Tensor) -> Tensor:
        impaired = link.front_end.impair(
            x, Framing(1, fft_size=carrier.fft_size), is_synchronised=True
        )
        return link.front_end.drive(impaired, carrier.sample_rate)

    return run
