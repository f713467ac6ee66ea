"""3GPP's figure of merit for an uplink waveform."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.evaluation.handset_power import power_reduction, saturated_power_dbm
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.roots import least_passing
from keras_noma_papr.evaluation.screened_blocks import screened_bler
from keras_noma_papr.layers.amplifiers.reference import reference_amplifier
from keras_noma_papr.layers.channels.sionna_channel import SionnaChannel
from keras_noma_papr.links import OFDMLink
from keras_noma_papr.ops.units import to_db
from keras_noma_papr.standards import NRCarrier, Slot
from keras_noma_papr.transmitters.codes import HIGHEST_CODE_RATE, LDPC, LOWEST_CODE_RATE, codec_for
from keras_noma_papr.waveforms import DFTSpread, Waveform

CARRIER = NRCarrier(20e6, 30e3, "handset")
SLOTS = {"outer": Slot(CARRIER, 50), "inner": Slot(CARRIER, 24, first_block=13)}

# What a compared link keeps of its own. The reference gives all else. The back-off is only where
# a search looks too.
OWN_ARGUMENTS = (
    "waveform",
    "bits_per_symbol",
    "constellation",
    "canceller",
    "estimator",
    "input_backoff_db",
)

# The search walks in steps of received SNR: first long ones on a share of the slots.
ROUGH_STEP_DB, FINE_STEP_DB, ROUGH_SHARE = 3.0, 0.5, 1 / 8
LOWEST_SNR_DB, HIGHEST_SNR_DB = -20.0, 45.0
FEWEST_FAILURES = 4


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class NetGains(Result):
    """One row for each waveform, with the reference first.

    Attributes:
        net_gain_db: `power_gain_db` less `snr_loss_db`; `-inf` if the limits or the block error
            rate are never met.
        power_gain_db: The most power within all the limits, over that of the reference.
        snr_loss_db: `snr_db` over that of the reference.
        snr_db: The mean received power over the noise, at each antenna, for the error rate `bler`.
        binding: As in `PowerReduction`.
        evm: NaN where no standard receiver decodes the waveform. No EVM limit then applies.
        rate: The throughput without errors, in bits per channel use, which all rows share.
    """

    waveform: tuple[str, ...]
    net_gain_db: np.ndarray
    power_gain_db: np.ndarray
    snr_loss_db: np.ndarray
    power_dbm: np.ndarray
    snr_db: np.ndarray
    input_backoff_db: np.ndarray
    binding: tuple[str, ...]
    evm: np.ndarray
    code_rate: np.ndarray
    needs: tuple[str, ...]
    rate: float
    bler: float
    aclr_limit_db: float
    allocation: str

    @property
    def conditions(self) -> str:
        return (
            f"{self.allocation} allocation, ACLR {self.aclr_limit_db:g} dB, "
            f"{self.rate:.2f} bits per channel use, BLER {100 * self.bler:g}%"
        )

    def __repr__(self) -> str:
        table = self.table().loc[:, "waveform":"code_rate"]
        table["evm"] = ["no standard EVM" if math.isnan(x) else f"{x:.1%}" for x in self.evm]
        rows = table.to_string(index=False, float_format="{:.2f}".format)
        return f"{self.name or 'Net gain'} ({self.conditions})\n{rows}"


def release_15_link(allocation: str = "outer", **changes: Any) -> OFDMLink:
    """DFT-s-OFDM with QPSK and a code of rate 1/2, which is one bit on each data subcarrier.

    A handset sends it on 20 MHz at 30 kHz through TR 38.803's GaAs amplifier. The channel is TDL-C
    with 300 ns at 30 km/h and 2 GHz, estimated on two antennas. It needs Sionna.

    Args:
        allocation: `"outer"` is resource blocks 0 to 49, and `"inner"` is 13 to 36.
        changes: Arguments of `OFDMLink`, in place of these.
    """
    arguments: dict[str, Any] = {
        "waveform": DFTSpread(),
        "slot": SLOTS[checks.one_of("allocation", allocation, SLOTS)],
        "amplifier": reference_amplifier("GaAs 2 GHz"),
        "fading": SionnaChannel("TDL-C", 300e-9, carrier_frequency=2e9, speed=30 / 3.6),
        "num_receive_antennas": 2,
        "code": LDPC(1 / 2),
    }
    return OFDMLink(**arguments | changes)


def net_gain(
    waveforms: Mapping[str, Waveform | OFDMLink],
    reference: OFDMLink | None = None,
    *,
    aclr_db: float | None = None,
    bler: float = 0.1,
    num_slots: int = 600,
    saturation_dbm: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> NetGains:
    """Each waveform's gain in power within all of a handset's limits, less its loss in SNR.

    All get the reference's slot, amplifier, impairments and channel, and the code rate that gives
    its throughput. The pilots pass the amplifier, and count in the limits.

    Args:
        waveforms: By name. A bare waveform gets the reference's QAM. A link, such as a preset,
            brings its waveform, weights, constellation, estimator and canceller.
        reference: A link with a code and a handset's slot. By default `release_15_link()`.
        aclr_db, saturation_dbm: As in `power_reduction`.
        bler: The block error rate at which the SNRs are compared.
        num_slots: For each SNR. All waveforms meet the same channels, so in fading the default
            fixes the differences within about 0.1 dB.
    """
    checks.instance("waveforms", waveforms, Mapping, "a dict of waveforms or links")
    reference = release_15_link() if reference is None else reference
    checks.instance("reference", reference, OFDMLink, "an OFDMLink")
    slot = checks.instance("reference.slot", reference.slot, Slot, "a standards.Slot")
    code: Any = checks.instance("reference.code", reference.code, LDPC, "an LDPC")
    checks.number("bler", bler, 1e-4, 0.5)
    checks.integer("num_slots", num_slots, math.ceil(FEWEST_FAILURES / bler))
    checks.one_of("reference.code.uses_per_codeword", code.uses_per_codeword, [1])
    links = [_like(reference, *pair) for pair in [("Reference", reference), *waveforms.items()]]
    if saturation_dbm is None:
        saturation_dbm = saturated_power_dbm(reference.amplifier, seed)
    powers, snrs_db = [], []
    for link in tqdm(links, unit=" waveforms", disable=not progress, leave=False):
        powers.append(found := power_reduction(link, saturation_dbm, aclr_db=aclr_db, seed=seed))
        snrs_db.append(math.inf)
        if math.isfinite(found.input_backoff_db):
            link.input_backoff_db = found.input_backoff_db
            power_db = float(to_db(link.amplifier.saturation**2)) - found.output_backoff_db
            code = dataclasses.replace(code, code_rate=_code_rate(link, reference))
            snrs_db[-1] = _received_snr_db(link, code, power_db, bler, num_slots, seed)
        if math.isinf(snrs_db[0]):
            what = f"a link that meets its limits and a BLER of {bler:g}"
            raise ValueError(checks.expected("reference", what, reference.waveform))

    def column(name: str) -> np.ndarray:
        return np.array([getattr(own, name) for own in powers])

    power_dbm = column("power_dbm")
    snr_db = np.array(snrs_db)
    return NetGains(
        waveform=("Reference", *map(str, waveforms)),
        net_gain_db=(power_dbm - power_dbm[0]) - (snr_db - snr_db[0]),
        power_gain_db=power_dbm - power_dbm[0],
        snr_loss_db=snr_db - snr_db[0],
        power_dbm=power_dbm,
        snr_db=snr_db,
        input_backoff_db=column("input_backoff_db"),
        binding=tuple(own.binding for own in powers),
        evm=column("evm"),
        code_rate=np.array([_code_rate(link, reference) for link in links]),
        needs=tuple(" ".join(link.needs) for link in links),
        rate=reference.rate,
        bler=bler,
        aclr_limit_db=slot.carrier.aclr_limit_db if aclr_db is None else aclr_db,
        allocation=slot.allocation,
    )


def _code_rate(link: OFDMLink, reference: Any) -> float:
    """That which gives a link without a code the reference's throughput."""
    return reference.rate / link.rate


def _like(reference: Any, name: str, given: Any) -> OFDMLink:
    checks.instance(f"waveforms[{name!r}]", given, Waveform | OFDMLink, "a waveform or an OFDMLink")
    shared = reference.arguments() | {"code": None}
    if isinstance(given, Waveform):
        link = OFDMLink(**shared | {"waveform": given, "canceller": None})
        if any(part.trainable_weights for part in link.learned_parts()["waveform"]):
            what = "a trained link, since a learned waveform alone holds no weights"
            raise ValueError(checks.expected(f"waveforms[{name!r}]", what, given))
    else:
        own = {key: getattr(given, key) for key in OWN_ARGUMENTS}
        link = given.replace(**shared | own | {"estimator": given.estimator or reference.estimator})
    code_rate = _code_rate(link, reference)
    if not LOWEST_CODE_RATE <= code_rate <= HIGHEST_CODE_RATE:
        raise ValueError(
            f"Expected {name!r} to reach the reference's throughput at a code rate from "
            f"{LOWEST_CODE_RATE} to {HIGHEST_CODE_RATE}; change its extension, or give it as a "
            f"link with other `bits_per_symbol`. Received: a code rate of {code_rate:.2f}"
        )
    link.compile(jit_compile=False)  # on whole slots, XLA takes longer than it saves
    return link


def _received_snr_db(
    link: OFDMLink, code: LDPC, power_db: float, bler: float, count: int, seed: int
) -> float:
    """`snr_for_bler` on the same slots and noise at each SNR, and in as few SNRs as possible."""

    def crossing(start_db: float, stride_db: float, count: int) -> float:
        def excess(snr_db: float) -> float:
            found = screened_bler(link, codec, snr_db - power_db, count, seed)
            return math.log(max(found, 0.5 / count) / bler)

        return least_passing(excess, start_db, stride_db, (LOWEST_SNR_DB, HIGHEST_SNR_DB))

    codec = codec_for(code, link.layout)
    rough_count = max(math.ceil(count * ROUGH_SHARE), math.ceil(FEWEST_FAILURES / bler))
    near_capacity_db = float(to_db(2 ** (link.rate * np.mean(code.code_rate))))
    rough_db = crossing(near_capacity_db, ROUGH_STEP_DB, rough_count)
    return crossing(rough_db, FINE_STEP_DB, count) if math.isfinite(rough_db) else math.inf
