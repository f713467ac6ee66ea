"""A link's continuous stream, or a recording, against the limits of an NR carrier."""

import dataclasses
import math
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.limits import HIGHEST_BACKOFF_DB, ACLRLimit, Meter, least_backoff
from keras_noma_papr.evaluation.power_spectrum import LOBE_BINS, PowerSpectrum, check_room_for_aclr
from keras_noma_papr.evaluation.recorded_evm import recorded_evm
from keras_noma_papr.evaluation.recording import (
    Recording,
    active_powers,
    as_samples,
    is_recording,
    one_rate,
)
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.running import borrowed
from keras_noma_papr.evaluation.stream_meter import StreamMeter, StreamReading
from keras_noma_papr.ops.iq import TINY
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards.emissions import HANDSET_POWER_DBM
from keras_noma_papr.standards.nr import EVM_LIMITS, NRCarrier, check_carrier

SPECTRUM_BINS = 512

# In hertz, for a recording: a few bins in the mask's narrowest filter.
RESOLUTION = 4e3


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Conformance(Result):
    """ACLR and EVM, each with its limit, and the room below the carrier's other limits.

    Attributes:
        aclr_db: For the channel at each `offset` in hertz. It is NaN, and left out of the verdict,
            for a second adjacent channel that lies beyond the amplifier's sample rate.
        output_backoff_db: For a recording, that from an amplitude of 1.
        evm: A share: 0.08 is 8%. NaN where no standard receiver decodes the waveform, and for a
            recording without a reference.
        psd_db: At each `frequency` in hertz, relative to the carrier's mean density.
        power_dbm: The mean power at the antenna, at which the absolute limits are applied.
        mask_margin_db, in_band_margin_db, flatness_margin_db: Below 0 where the emission mask, the
            limit on in-band emissions or that on the equaliser's ripple is missed. NaN where one
            does not apply.
    """

    input_backoff_db: float
    output_backoff_db: float
    offset: np.ndarray
    aclr_db: np.ndarray
    aclr_limit_db: float
    evm: float
    evm_limit: float
    frequency: np.ndarray
    psd_db: np.ndarray
    power_dbm: float = math.nan
    mask_margin_db: float = math.nan
    in_band_margin_db: float = math.nan
    flatness_margin_db: float = math.nan

    @property
    def margins_db(self) -> dict[str, float]:
        """The room below each limit that applies."""
        margins = {
            "aclr": self.worst_aclr_db - self.aclr_limit_db,
            "evm": float(to_db(self.evm_limit**2 / (self.evm**2 + TINY))),
            "mask": self.mask_margin_db,
            "in_band_emissions": self.in_band_margin_db,
            "flatness": self.flatness_margin_db,
        }
        return {name: margin for name, margin in margins.items() if not math.isnan(margin)}

    @property
    def passes(self) -> bool:
        return min(self.margins_db.values()) >= 0

    @property
    def worst_aclr_db(self) -> float:
        return float(np.nanmin(self.aclr_db))

    @property
    def aclr_passes(self) -> bool:
        return self.worst_aclr_db >= self.aclr_limit_db

    @property
    def evm_passes(self) -> bool | None:
        """`None` where no standard receiver decodes the waveform."""
        return None if math.isnan(self.evm) else self.evm <= self.evm_limit

    def columns(self) -> dict[str, Any]:
        kept = {k: v for k, v in super().columns().items() if k not in ("frequency", "psd_db")}
        return kept | {"aclr_passes": self.aclr_passes, "evm_passes": self.evm_passes}

    def __repr__(self) -> str:
        word = {True: "pass", False: "FAIL", None: ""}
        unseen = ", first adjacent channels only" if np.isnan(self.aclr_db).any() else ""
        evm = f"{self.evm:.2%} (limit {self.evm_limit:.1%}): {word[self.evm_passes]}"
        is_recorded = math.isnan(self.input_backoff_db)
        absent = "needs a reference" if is_recorded else "not defined for this waveform"
        power = "" if math.isnan(self.power_dbm) else f" and {self.power_dbm:.1f} dBm"
        others = "".join(
            f"\n{name.replace('_', ' ').capitalize()}: margin {margin:.2f} dB: {word[margin >= 0]}"
            for name, margin in self.margins_db.items()
            if name not in ("aclr", "evm")
        )
        return (
            f"{self.name or 'Stream'} at {self.output_backoff_db:.2f} dB output back-off{power}\n"
            f"ACLR {self.worst_aclr_db:.2f} dB (limit {self.aclr_limit_db:g}{unseen}): "
            f"{word[self.aclr_passes]}\n"
            f"EVM {absent if self.evm_passes is None else evm}{others}"
        )


def conformance(
    link: Any,
    carrier: NRCarrier | None = None,
    *,
    aclr_db: float | None = None,
    power_dbm: float | None = None,
    duration: float | None = None,
    window: float | None = None,
    seed: int = 0,
    **recorded: Any,
) -> Conformance:
    """The carrier's limits behind the link's amplifier, with pass or fail. The link is unchanged.

    Args:
        link: Or a recording or an array, with the carrier at DC, for its ACLR and its mask.
        carrier: By default that of the link's slot.
        aclr_db: Measure at the least back-off that gives this ACLR, in place of the link's own.
            If none does, both back-offs are `inf` and the figures are those at 40 dB.
        power_dbm: The mean power at the antenna. A handset has 23 dBm by default. A base station's
            mask is measured only if it is given.
        duration: The least number of seconds. By default 260,000 subcarriers of all symbols.
        window: As in `stream`.
        recorded: For a recording: its `sample_rate`; and for its EVM the `reference`, as in `evm`
            with `equalize=True`, and the `bits_per_symbol` that set the limit.

    >>> carrier = standards.NRCarrier(20e6, 30e3)
    >>> result = conformance(OFDMLink(num_subcarriers=612, input_backoff_db=6), carrier)
    >>> round(result.worst_aclr_db), result.aclr_passes, result.evm_passes
    (32, False, True)
    """
    if is_recording(link):
        for name, value in {"aclr_db": aclr_db, "duration": duration, "window": window}.items():
            checks.one_of(f"{name} of a recording", value, [None])
        return _of_recording(link, check_carrier(carrier), power_dbm, **recorded)
    checks.one_of("the arguments for a recording", recorded, [{}])
    meter = StreamMeter(link, carrier, duration, window, seed)
    backoff_db = link.input_backoff_db
    power_dbm = _power_dbm(meter.carrier, power_dbm)
    if aclr_db is not None:
        limit = ACLRLimit(-checks.positive("aclr_db", aclr_db), meter.carrier)
        backoff_db = least_backoff(Meter(link, stream=meter), [limit])
    return summarise(read_at(meter, backoff_db, seed), backoff_db, power_dbm)


def _power_dbm(carrier: NRCarrier, given: float | None) -> float:
    if given is None:
        return HANDSET_POWER_DBM if carrier.station == "handset" else math.nan
    return checks.number("power_dbm", given, -60, 80)


def _of_recording(
    recording: Any,
    carrier: NRCarrier,
    power_dbm: float | None,
    sample_rate: float | None = None,
    reference: Any = None,
    bits_per_symbol: int = 2,
) -> Conformance:
    x = as_samples("recording", recording)
    rate = one_rate(sample_rate, recording)
    check_room_for_aclr(carrier, rate, "recording")
    spectrum = PowerSpectrum.of(x, rate, RESOLUTION)
    if (blur := LOBE_BINS * spectrum.bin_width / carrier.guard_band) > 1:
        what = f"at least {math.ceil(blur * len(x))} samples long, to resolve the guard band"
        raise ValueError(checks.expected("recording", what, len(x)))
    error = math.nan
    if reference is not None:
        band = carrier.measurement_bandwidth
        error = recorded_evm(Recording(x, rate), reference, bandwidth=band, equalize=True)
    return Conformance(
        input_backoff_db=math.nan,
        output_backoff_db=-float(to_db(active_powers(x).mean())),
        evm=error,
        evm_limit=EVM_LIMITS[checks.one_of("bits_per_symbol", bits_per_symbol, EVM_LIMITS)],
        **_emissions(spectrum, carrier, carrier.num_subcarriers, _power_dbm(carrier, power_dbm)),
    )


def read_at(meter: StreamMeter, backoff_db: float, seed: int) -> StreamReading:
    """At the highest back-off of a search, if `backoff_db` is `inf`."""
    with borrowed(meter.link, seed):
        meter.link.back_off.level_db.assign(
            HIGHEST_BACKOFF_DB if math.isinf(backoff_db) else backoff_db
        )
        return meter.read()


def summarise(reading: StreamReading, backoff_db: float, power_dbm: float) -> Conformance:
    meter = reading.meter
    return Conformance(
        input_backoff_db=backoff_db,
        output_backoff_db=reading.output_backoff_db if math.isfinite(backoff_db) else math.inf,
        evm=reading.evm,
        evm_limit=meter.evm_limit,
        in_band_margin_db=reading.in_band_margin_db(power_dbm),
        flatness_margin_db=reading.flatness_margin_db,
        **_emissions(reading.spectrum, meter.carrier, meter.link.num_subcarriers, power_dbm),
    )


def _emissions(
    spectrum: PowerSpectrum, carrier: NRCarrier, num_subcarriers: int, power_dbm: float
) -> dict[str, Any]:
    """The fields of a `Conformance` that follow from the spectrum alone."""
    width = spectrum.bin_width * len(spectrum.frequency) / SPECTRUM_BINS
    frequency = width * (np.arange(SPECTRUM_BINS) - (SPECTRUM_BINS - 1) / 2)
    shares = dataclasses.replace(spectrum, highest_frequency=math.inf).shares(frequency, width)
    return {
        "offset": np.array(carrier.adjacent_offsets),
        "aclr_db": spectrum.aclr_db(carrier),
        "aclr_limit_db": carrier.aclr_limit_db,
        "frequency": frequency,
        "psd_db": to_db(shares * num_subcarriers * carrier.subcarrier_spacing / width),
        "power_dbm": power_dbm,
        "mask_margin_db": spectrum.mask_margin_db(carrier, power_dbm),
    }
