"""The slot presets beside their rivals, by 3GPP's net gain.

python -m benchmarks.net_gain search tables robustness predistorter
"""

import argparse
import math
from typing import Any

import keras_noma_papr as knp
from keras_noma_papr import ClipAndFilter, design, evaluation, presets
from keras_noma_papr.design.slots import CODE_MARGIN
from keras_noma_papr.evaluation.net_gains import CARRIER
from keras_noma_papr.standards import DMRS, Slot

# What `search` finds for each limit on the ACLR.
RIVALS = {
    30: ClipAndFilter(1, 16, knp.ExtendedSpread(0.08, 0.15)),
    45: ClipAndFilter(-20, 16, knp.OffsetSpread(0.26, 1.2)),
}
RETRAINING_STEPS = 3000

# Two pilot symbols cannot follow this offset, so it is measured with three, and against three.
THREE_PILOTS = {"slot": Slot(CARRIER, 50, dmrs=DMRS(additional_positions=2))}
CHANGES: dict[str, dict[str, Any]] = {
    "phase noise": {"receive_impairments": [knp.PhaseNoise(30e9, rms=math.radians(5))]},
    "timing": {"receive_impairments": [knp.TimingOffset(0.1)]},
    "three pilots": THREE_PILOTS,
    "carrier offset": THREE_PILOTS | {"receive_impairments": [knp.CarrierOffset(0.05)]},
    "p = 1.5": {"amplifier": knp.RAPPAmplifier(1.5)},
    "p = 4": {"amplifier": knp.RAPPAmplifier(4)},
}


def tuned(reference: knp.OFDMLink, aclr_db: int, **options: Any) -> knp.OFDMLink:
    options |= {"aclr_db": aclr_db, "rate": CODE_MARGIN * reference.rate, "progress": False}
    return design.tune_classical(reference.replace(code=None), **options)


def search(aclr_db: int) -> str:
    return str(tuned(evaluation.release_15_link(), aclr_db).waveform)


def contestants(aclr_db: int) -> dict[str, knp.OFDMLink]:
    aided = knp.OFDMLink(RIVALS[aclr_db], canceller=knp.DecisionAided())
    return {"Decision-aided": aided, "Learned": presets.load(f"slot-rate1-aclr{aclr_db}")}


def tables(aclr_db: int, allocation: str) -> evaluation.NetGains:
    waveforms = {"Linear": RIVALS[aclr_db], **contestants(aclr_db)}
    reference = evaluation.release_15_link(allocation)
    return evaluation.net_gain(waveforms, reference, aclr_db=aclr_db, progress=False)


def robustness(aclr_db: int, change: str) -> evaluation.NetGains:
    reference = evaluation.release_15_link(**CHANGES[change])
    options = {"aclr_db": aclr_db, "num_slots": 300, "progress": False}
    return evaluation.net_gain(contestants(aclr_db), reference, **options)


def predistorter(aclr_db: int) -> evaluation.NetGains:
    """The rival is tuned again and the preset is trained on. The saturated power stays the same."""
    bare = knp.reference_amplifier("GaAs 2 GHz")
    reference = evaluation.release_15_link(amplifier=knp.PredistortedAmplifier(bare))
    families = [knp.ExtendedSpread, knp.OffsetSpread]
    rival = tuned(reference, aclr_db, families=families, passes=[4, 16, 64])
    rival = rival.replace(canceller=knp.DecisionAided())
    start = presets.load(f"slot-rate1-aclr{aclr_db}").replace(amplifier=reference.amplifier)
    learned = design.train_for_slot(start, reference.rate, aclr_db, RETRAINING_STEPS, verbose=0)
    return evaluation.net_gain(
        {str(rival.waveform): rival, "Learned": learned},
        reference,
        aclr_db=aclr_db,
        num_slots=300,
        saturation_dbm=evaluation.saturated_power_dbm(bare),
        progress=False,
    )


PARTS = {
    "search": (search, {}),
    "tables": (tables, {"allocation": ["outer", "inner"]}),
    "robustness": (robustness, {"change": list(CHANGES)}),
    "predistorter": (predistorter, {}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--aclr-db", type=int, nargs="+", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--out", default="runs/net_gain_benchmark", help="a run resumes")
    args = parser.parse_args()
    run = design.RunFolder(args.out, {})
    for measure, values in map(PARTS.get, args.parts):
        for point in design.combinations(aclr_db=args.aclr_db, **values):
            print(point, *design.sweep(measure, [point], run, progress=False), sep="\n", flush=True)


if __name__ == "__main__":
    main()
