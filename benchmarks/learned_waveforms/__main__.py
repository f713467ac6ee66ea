"""The figures of docs/learned-waveforms.md: `python -m benchmarks.learned_waveforms PART...`."""

import argparse
import concurrent.futures
import multiprocessing
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.learned_waveforms import studies
from keras_noma_papr import design, plots
from keras_noma_papr.design import combinations

PRESETS = ["qpsk72-acpr45", "qpsk72-acpr28", "16qam72-acpr45", "64qam72-acpr45"]
FLAGSHIP = PRESETS[0]
SMOOTHNESS = [1.5, 2.0, 3.0, 4.0]
PARTS = ["targets", "curves", "sizes", "amplifiers", "sionna", "transmitter"]

Measure = Callable[..., list[Any]]


def tuned(measure: Measure, preset: str) -> Any:
    return measure(studies.tuned, combinations(preset=[preset]))[0]["settings"]


def targets(measure: Measure, run: design.RunFolder) -> None:
    measure(studies.floor, combinations(preset=PRESETS[:2]))
    measure(studies.tuned, combinations(preset=PRESETS))


def curves(measure: Measure, run: design.RunFolder) -> None:
    lines = {
        "Learned for -45 dB": (FLAGSHIP, None, studies.link_of(FLAGSHIP).input_backoff_db),
        "Learned for -28 dB": (PRESETS[1], None, studies.link_of(PRESETS[1]).input_backoff_db),
        "Classical for -45 dB": (FLAGSHIP, tuned(measure, FLAGSHIP), 5.5),
        "Classical for -28 dB": (FLAGSHIP, tuned(measure, PRESETS[1]), 2.0),
        "DFT-spread": (FLAGSHIP, "DFTSpread", 4.0),
        "Plain OFDM": (FLAGSHIP, "PlainOFDM", 6.0),
    }
    offsets = np.array([-2.5, -1, 0, 1, 4.5])
    points = [
        {"preset": preset, "classical": classical, "backoffs_db": (offsets + middle).tolist()}
        for preset, classical, middle in lines.values()
    ]
    sweeps = dict(zip(lines, measure(studies.trade_off, points), strict=True))
    run.save_plot("learned-acpr", plots.backoff_sweep(sweeps, x="acpr_db", y="output_backoff_db"))
    run.save_plot("learned-snr", plots.backoff_sweep(sweeps, y="peak_snr_db"))


def sizes(measure: Measure, run: design.RunFolder) -> None:
    measure(studies.resized, combinations(preset=PRESETS, size=[12, 72, 3276]))


def amplifiers(measure: Measure, run: design.RunFolder) -> None:
    both = [None, tuned(measure, FLAGSHIP)]
    measure(studies.other_amplifier, combinations(preset=[FLAGSHIP], classical=both, p=SMOOTHNESS))
    measure(
        studies.wrong_backoff, combinations(preset=[FLAGSHIP], classical=both, error_db=[-1, 1])
    )


def sionna(measure: Measure, run: design.RunFolder) -> None:
    points = [
        {"preset": FLAGSHIP, "classical": classical, "fading": fading, "snr_db": snr_db}
        for fading, snr_db in [(False, [7, 7.75, 8.5, 9.25, 10, 10.75]), (True, [12, 15, 18, 21])]
        for classical in (None, tuned(measure, FLAGSHIP))
    ]
    measure(studies.coded, points)


def transmitter(measure: Measure, run: design.RunFolder) -> None:
    methods = [(3, True), (3, False), (16, False)]
    points = [
        {"bits_per_symbol": bits, "evm": evm, "passes": passes, "learned": learned}
        for bits, evm in [(2, 0.175), (4, 0.125)]
        for passes, learned in methods
    ]
    measure(studies.transmitter_only, points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--out", default="runs/learned_waveforms", help="a run resumes")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    run, rows = design.RunFolder(args.out, {}), []
    spawn = multiprocessing.get_context("spawn")

    with concurrent.futures.ProcessPoolExecutor(args.workers, spawn) as pool:

        def measure(study: Callable[..., Any], points: list[dict[str, Any]]) -> list[Any]:
            results = design.sweep(study, points, run, executor=pool)
            for point, result in zip(points, results, strict=True):
                rows.append({"study": study.__name__, **point, "result": result})
                print(rows[-1], flush=True)
            return results

        for part in args.parts:
            globals()[part](measure, run)
    run.save_results(rows=rows)


if __name__ == "__main__":
    main()
