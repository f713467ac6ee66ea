"""A handset's maximum power reduction (MPR), calibrated as 3GPP's RAN4 does it."""

import dataclasses
import math

from keras_noma_papr import checks
from keras_noma_papr.evaluation import limits
from keras_noma_papr.evaluation.carrier_limits import conformance, read_at, summarise
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.running import check_ofdm_link
from keras_noma_papr.evaluation.stream_meter import StreamMeter
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.amplifiers.linear import LinearAmplifier
from keras_noma_papr.links import Link, OFDMLink
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards import NRCarrier, Slot
from keras_noma_papr.standards.emissions import ALLOCATIONS, HANDSET_POWER_DBM, POWER_REDUCTIONS_DB
from keras_noma_papr.waveforms import DFTSpread

# DFT-s-OFDM with QPSK on this allocation has this power reduction when it just meets the ACLR.
REFERENCE_SLOT, REFERENCE_REDUCTION_DB = Slot(NRCarrier(20e6, 15e3, "handset"), 100), 1.0


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PowerReduction(Result):
    """The most power within all of a handset's limits.

    Attributes:
        mpr_db: 23 dBm less `power_dbm`. Below 0, there is room to spare; `inf` if no power passes.
        binding: The limit that stops more power: `"aclr"`, `"mask"`, `"in_band_emissions"`, `"evm"`
            or `"flatness"`; or `"saturation"` if none does.
        allowed_db: Table 6.2.2-1 of TS 38.101-1 for this `allocation`; NaN if it has no such row.
        evm: NaN where no standard receiver decodes the waveform, and so no EVM limit is applied.
    """

    mpr_db: float
    binding: str
    allowed_db: float
    allocation: str
    power_dbm: float
    input_backoff_db: float
    output_backoff_db: float
    aclr_db: float
    evm: float


def saturated_power_dbm(amplifier: Amplifier, seed: int = 0) -> float:
    """The saturated power at the antenna that gives the reference waveform its 22 dBm."""
    reference = OFDMLink(DFTSpread(), amplifier=amplifier, slot=REFERENCE_SLOT)
    found = conformance(reference, aclr_db=REFERENCE_SLOT.carrier.aclr_limit_db, seed=seed)
    if math.isinf(found.output_backoff_db):
        raise ValueError("Expected an `amplifier` that meets a handset's ACLR at some back-off.")
    return HANDSET_POWER_DBM - REFERENCE_REDUCTION_DB + found.output_backoff_db


def power_reduction(
    link: Link,
    saturation_dbm: float | None = None,
    *,
    aclr_db: float | None = None,
    duration: float | None = None,
    seed: int = 0,
) -> PowerReduction:
    """The power reduction that a link's waveform needs on its allocation, and the limit that binds.

    Args:
        link: An OFDM link with a `slot` on a handset's carrier. Its impairments count.
        saturation_dbm: The amplifier's saturated power at the antenna. By default it is
            `saturated_power_dbm(link.amplifier)`.
        aclr_db: In place of the handset's limit of 30 dB.
        duration: As in `conformance`.
    """
    slot = checks.instance("link.slot", check_ofdm_link(link).slot, Slot, "a standards.Slot")
    checks.one_of("the carrier's station", slot.carrier.station, ["handset"])
    if isinstance(link.amplifier, LinearAmplifier):
        raise ValueError(
            checks.expected("link.amplifier", "one that saturates", "a LinearAmplifier")
        )
    if saturation_dbm is None:
        saturation_dbm = saturated_power_dbm(link.amplifier, seed)
    saturation_dbm = checks.number("saturation_dbm", saturation_dbm, -30, 80)
    aclr_db = slot.carrier.aclr_limit_db if aclr_db is None else checks.positive("aclr_db", aclr_db)
    stream = StreamMeter(link, None, duration, None, seed)
    every_limit = [
        limits.ACLRLimit(-aclr_db, slot.carrier),
        limits.MaskLimit(saturation_dbm, slot.carrier),
        limits.InBandEmissionLimit(saturation_dbm),
        limits.EVMLimit(float(to_db(stream.evm_limit**2))),
        limits.FlatnessLimit(0.0),
    ]
    backoff_db = limits.least_backoff(limits.Meter(link, stream=stream), every_limit)
    reading = read_at(stream, backoff_db, seed)
    found = summarise(reading, backoff_db, saturation_dbm - reading.output_backoff_db)
    found = dataclasses.replace(found, aclr_limit_db=aclr_db)
    margins = found.margins_db
    power_dbm = saturation_dbm - found.output_backoff_db
    allowed_db = POWER_REDUCTIONS_DB.get((stream.is_spread, link.bits_per_symbol))
    row = None if math.isnan(found.evm) else allowed_db
    is_saturated = backoff_db == limits.LOWEST_BACKOFF_DB
    return PowerReduction(
        HANDSET_POWER_DBM - power_dbm,
        "saturation" if is_saturated else min(margins, key=margins.__getitem__),
        math.nan if row is None else row[ALLOCATIONS.index(slot.allocation)],
        slot.allocation,
        power_dbm,
        backoff_db,
        found.output_backoff_db,
        found.worst_aclr_db,
        found.evm,
    )
