"""Limits on what a link sends. Each measures itself, and gives the penalty that trains for it."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import find_layers
from keras_noma_papr.evaluation.roots import least_passing
from keras_noma_papr.evaluation.running import borrowed
from keras_noma_papr.evaluation.signal_quality import Spectrum, spectrum
from keras_noma_papr.evaluation.signal_source import SignalSource
from keras_noma_papr.evaluation.stream_meter import StreamMeter, StreamReading
from keras_noma_papr.layers.back_off import BackOff
from keras_noma_papr.links.link import Link
from keras_noma_papr.losses import (
    ACLRLoss,
    ACPRLoss,
    EmissionMaskLoss,
    EVMLoss,
    InBandEmissionLoss,
    OutputBackOffLoss,
    PAPRLoss,
    SignalLoss,
)
from keras_noma_papr.ops.iq import TINY
from keras_noma_papr.ops.power import papr
from keras_noma_papr.ops.units import from_db, to_db
from keras_noma_papr.standards.nr import EVM_LIMITS, NRCarrier

# The search starts at a usual back-off.
LOWEST_BACKOFF_DB, FIRST_BACKOFF_DB, HIGHEST_BACKOFF_DB, STEP_DB = -20.0, 4.0, 40.0, 4.0
TOLERANCE_DB = 0.002
NEAR_OWN_DB = (0.0, 0.25, 0.5, 1.0)

# A mean PAPR settles on this share of the examples that a spectrum needs.
PAPR_SHARE = 1 / 8


@dataclasses.dataclass
class Meter:
    """Measures a link at its present back-off, each quantity once. `options` go to `spectrum`."""

    link: Any
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    stream: StreamMeter | None = None

    @functools.cached_property
    def spectrum(self) -> Spectrum:
        return spectrum(self.link, **self.options)

    @functools.cached_property
    def mean_papr_db(self) -> float:
        count = math.ceil(self.options["num_examples"] * PAPR_SHARE)
        ratios = SignalSource(self.link, "transmitter").measure(papr, count, self.options["seed"])
        return float(to_db(np.concatenate(list(ratios)).mean()))

    @functools.cached_property
    def reading(self) -> StreamReading:
        assert self.stream is not None
        return self.stream.read()

    @property
    def output_backoff_db(self) -> float:
        return (self.reading if self.stream else self.spectrum).output_backoff_db


@dataclasses.dataclass
class HeldMeter(Meter):
    """Amplifies the same `samples` at each back-off, which spares a costly transmitter."""

    samples: Any = None

    @functools.cached_property
    def spectrum(self) -> Spectrum:
        radiated = self.link.front_end.synchronised(self.samples)
        framing = self.link.grid.framing
        known = {"framing": framing, "saturation": self.link.amplifier.saturation, "num_bits": 1}
        return spectrum(lambda _: radiated, len(radiated), **known)


@dataclasses.dataclass(frozen=True)
class Limit:
    """Base of the limits. `value` is the most that `measure` may give, in dB."""

    value: float
    name: ClassVar[str]

    def measure(self, meter: Meter) -> float:
        raise NotImplementedError

    def excess_db(self, meter: Meter) -> float:
        """Above 0 where the limit is missed."""
        return self.measure(meter) - self.value

    def penalty(self, weight: float) -> SignalLoss:
        raise NotImplementedError


class ACPRLimit(Limit):
    name = "acpr_db"

    def measure(self, meter: Meter) -> float:
        if math.isnan(meter.spectrum.acpr_db):
            raise ValueError("Expected a link with `oversampling` of 3 or more, to see its ACPR.")
        return meter.spectrum.acpr_db

    def penalty(self, weight: float) -> SignalLoss:
        return ACPRLoss(target_db=self.value, weight=2 * weight)


class PAPRLimit(Limit):
    """On the mean of the symbols' linear PAPR, before the amplifier."""

    name = "papr_db"

    def measure(self, meter: Meter) -> float:
        return meter.mean_papr_db

    def penalty(self, weight: float) -> SignalLoss:
        return PAPRLoss(weight)


class OutputBackOffLimit(Limit):
    name = "output_backoff_db"

    def measure(self, meter: Meter) -> float:
        return meter.output_backoff_db

    def penalty(self, weight: float) -> SignalLoss:
        return OutputBackOffLoss(self.value, weight=weight)


@dataclasses.dataclass(frozen=True)
class ACLRLimit(Limit):
    """Like the ACPR it counts leakage, so `value` is the negative of the ACLR."""

    carrier: NRCarrier
    name = "aclr"

    def measure(self, meter: Meter) -> float:
        return -float(np.nanmin(meter.reading.aclr_db))

    def penalty(self, weight: float) -> SignalLoss:
        return ACLRLoss(self.carrier, -self.value, weight=2 * weight)


@dataclasses.dataclass(frozen=True)
class MaskLimit(Limit):
    """The emission mask, for an amplifier whose saturated power at the antenna is `value` dBm."""

    carrier: NRCarrier
    name = "mask"

    def measure(self, meter: Meter) -> float:
        power_dbm = self.value - meter.output_backoff_db
        return self.value - meter.reading.spectrum.mask_margin_db(self.carrier, power_dbm)

    def penalty(self, weight: float) -> SignalLoss:
        return EmissionMaskLoss(self.carrier, self.value, weight=weight)


@dataclasses.dataclass(frozen=True)
class InBandEmissionLimit(Limit):
    """The unused resource blocks of a slot, with `value` as in `MaskLimit`."""

    evm_limit: float = EVM_LIMITS[2]
    name = "in_band_emissions"

    def measure(self, meter: Meter) -> float:
        return self.value - meter.reading.in_band_margin_db(self.value - meter.output_backoff_db)

    def penalty(self, weight: float) -> SignalLoss:
        return InBandEmissionLoss(self.evm_limit, weight=weight)


class EVMLimit(Limit):
    name = "evm"

    def measure(self, meter: Meter) -> float:
        return float(to_db(meter.reading.evm**2 + TINY))

    def penalty(self, weight: float) -> SignalLoss:
        return EVMLoss(from_db(self.value / 2), weight)


class FlatnessLimit(Limit):
    name = "flatness"

    def measure(self, meter: Meter) -> float:
        return self.value - meter.reading.flatness_margin_db


def least_backoff(meter: Meter, limits: Sequence[Limit]) -> float:
    """The least input back-off in dB that meets all limits; `inf` if the highest does not.

    A limit that does not apply to the link measures NaN, and is left out.
    """
    link = meter.link
    layers = list(find_layers(link, BackOff)) if hasattr(link, "layers") else []
    if len(layers) != 1:
        raise ValueError(f"Expected `link` to hold one BackOff layer. Received: {len(layers)}")

    @functools.cache
    def excess(backoff_db: float) -> float:
        if isinstance(link, Link):  # what it sends needs no calibration of its receivers
            link.back_off.level_db.assign(backoff_db)
        else:
            layers[0].db = backoff_db
        fresh = dataclasses.replace(meter)
        return float(np.nanmax([limit.excess_db(fresh) for limit in limits]))

    def walk(start_db: float, stride_db: float) -> float:
        bounds = LOWEST_BACKOFF_DB, HIGHEST_BACKOFF_DB
        return least_passing(excess, start_db, stride_db, bounds, TOLERANCE_DB)

    own_db = layers[0].db
    with borrowed(link, 0):
        found_db = walk(FIRST_BACKOFF_DB, STEP_DB)
        if not link.trainable_weights or found_db <= own_db + max(NEAR_OWN_DB):
            return found_db
        # A waveform that has learned its amplifier may leak less at its own drive than below it.
        passing = (own_db + change for change in NEAR_OWN_DB if excess(own_db + change) <= 0)
        start_db = next(passing, None)
        return found_db if start_db is None else walk(start_db, max(NEAR_OWN_DB))


def backoff_for_acpr(link: Any, acpr_db: float, **options: Any) -> float:
    """The least input back-off in dB that meets `acpr_db`. The link keeps its own back-off.

    It is `inf` if even 40 dB does not meet it, and -20 dB at the least.

    Args:
        link: An OFDM link, or your own Keras model from bits to an amplifier's output, with one
            `BackOff` layer in it.
        options: Passed on to `spectrum`.

    >>> round(backoff_for_acpr(OFDMLink(), -45))
    11
    """
    return least_backoff(Meter(link, options), [ACPRLimit(checks.acpr("acpr_db", acpr_db))])
