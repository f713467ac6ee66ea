"""The SNR for a block error rate of 10% beside Sionna's, and a handset's power reductions.

python -m benchmarks.slots sionna power
"""

import argparse
import functools
from typing import Any

import pandas

import keras_noma_papr as knp
from benchmarks.speed.stock_slot import SionnaSlot, our_link
from keras_noma_papr import design, evaluation
from keras_noma_papr.standards import NRCarrier, Slot

CARRIER = NRCarrier(20e6, 15e3, "handset")
SLOTS = {"edge": Slot(CARRIER, 2), "outer": Slot(CARRIER, 100), "inner": Slot(CARRIER, 50, 25)}
WAVEFORMS = {"DFT-s-OFDM": knp.DFTSpread(), "CP-OFDM": knp.PlainOFDM()}
ESTIMATORS = {"LS": knp.LeastSquares(), "LMMSE": knp.LMMSE()}
AMPLIFIER = "GaAs 2 GHz"


def beside_sionna(estimator: str, is_fading: bool) -> dict[str, float]:
    link = our_link(4, is_fading, estimator=ESTIMATORS[estimator], code=knp.LDPC())
    options = {"min_errors": 1000 if is_fading else 200, "batch_size": 200, "progress": False}
    sionna = SionnaSlot(link)
    return {
        "snr_db": evaluation.snr_for_bler(link, **options),
        "sionna_snr_db": evaluation.snr_for_bler(sionna, num_bits=link.num_bits, **options),
    }


@functools.cache
def saturation_dbm() -> float:
    return evaluation.saturated_power_dbm(knp.reference_amplifier(AMPLIFIER))


def reduction(waveform: str, bits: int, allocation: str) -> dict[str, Any]:
    link = knp.OFDMLink(
        WAVEFORMS[waveform],
        bits_per_symbol=bits,
        constellation="pi/2-bpsk" if bits == 1 else "standard",
        slot=SLOTS[allocation],
        amplifier=knp.reference_amplifier(AMPLIFIER),
    )
    found = evaluation.power_reduction(link, saturation_dbm())
    return {"mpr_db": found.mpr_db, "binding": found.binding, "allowed_db": found.allowed_db}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=["sionna", "power"])
    parser.add_argument("--out", default="runs/slots", help="a run resumes")
    args = parser.parse_args()
    # In fading, a search with Sionna's LMMSE filter takes too long. A test covers one point of it.
    cases = [("LS", False), ("LMMSE", False), ("LS", True)]
    channels = [{"estimator": name, "is_fading": is_fading} for name, is_fading in cases]
    signals = [
        {"waveform": waveform, "bits": bits, "allocation": allocation}
        for waveform, orders in zip(WAVEFORMS, ((1, 2, 4, 6, 8), (2, 4, 6, 8)), strict=True)
        for bits in orders
        for allocation in SLOTS
    ]
    studies = {"sionna": (beside_sionna, channels), "power": (reduction, signals)}
    for measure, points in map(studies.get, args.parts):
        results = design.sweep(measure, points, design.RunFolder(args.out, {}))
        table = pandas.DataFrame(points).join(pandas.DataFrame(results))
        print(table.to_string(index=False, float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
