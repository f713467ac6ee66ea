"""Each preset for an information rate, beside the best classical waveform for that rate.

python -m benchmarks.coded_rates
"""

import argparse
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import keras
import pandas

import keras_noma_papr as knp
from keras_noma_papr import design, evaluation, presets
from keras_noma_papr.presets.recipes.learned_waveforms import RECIPES

GOALS = {name: x.specification for name, x in RECIPES.items() if x.specification.rate}
FLAGSHIP = "rate1-acpr45"
NUM_SYMBOLS, SYMBOLS_PER_CODEWORD = 8000, 12

# What a preset never saw in training. Each side gets the back-off that it needs there.
OTHER_LINKS: dict[str, dict[str, Any]] = {
    "p = 1.5": {"amplifier": knp.RAPPAmplifier(1.5)},
    "p = 4": {"amplifier": knp.RAPPAmplifier(4)},
    "GaAs": {"amplifier": knp.reference_amplifier("GaAs 2 GHz")},
    "Oversampling 8": {"oversampling": 8},
    "8-bit DAC": {"impairments": [knp.DACQuantizer(8)]},
    "Predistorter": {"amplifier": knp.PredistortedAmplifier(knp.RAPPAmplifier(2))},
}


def tuned(preset: str, change: str | None = None) -> dict[str, Any]:
    goal, plain = GOALS[preset], knp.OFDMLink(**OTHER_LINKS.get(change, {}))
    link = design.tune_classical(plain, goal.acpr_db, rate=goal.rate, progress=False)
    return keras.saving.serialize_keras_object(link.arguments())


def link_of(preset: str, rival: dict[str, Any] | None) -> Any:
    if rival is None:
        return presets.load(preset)
    return knp.OFDMLink(**keras.saving.deserialize_keras_object(rival))


def figures(preset: str, rival: dict[str, Any] | None) -> dict[str, Any]:
    link, rate = link_of(preset, rival), GOALS[preset].rate
    sent = evaluation.spectrum(link)
    coded = link.replace(code=knp.LDPC(rate / link.rate, SYMBOLS_PER_CODEWORD))
    return {
        "waveform": str(link.waveform),
        "acpr_db": sent.acpr_db,
        "input_backoff_db": link.input_backoff_db,
        "output_backoff_db": sent.output_backoff_db,
        "papr_db": evaluation.papr_ccdf(link, NUM_SYMBOLS).at(1e-3),
        "snr_db": evaluation.snr_for_rate(link, rate, NUM_SYMBOLS),
        "ldpc_snr_db": evaluation.snr_for_bler(coded, min_errors=100, progress=False),
    }


def elsewhere(preset: str, rival: dict[str, Any] | None, change: str) -> float:
    link, goal = link_of(preset, rival).replace(**OTHER_LINKS[change]), GOALS[preset]
    needed_db = evaluation.backoff_for_acpr(link, goal.acpr_db, num_examples=NUM_SYMBOLS // 8)
    if math.isinf(needed_db):
        return needed_db
    link.input_backoff_db = needed_db
    snr_db = evaluation.snr_for_rate(link, goal.rate, NUM_SYMBOLS // 4)
    return snr_db + 20 * math.log10(link.amplifier.saturation)


def search(run: design.RunFolder, **point: Any) -> dict[str, Any]:
    # TensorFlow never frees compiled code, and one search compiles some sixty links.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return design.sweep(tuned, [point], run, executor=pool)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", default="runs/coded_rates", help="a run resumes")
    run = design.RunFolder(parser.parse_args().out, {})
    for preset in GOALS:
        points = design.combinations(preset=[preset], rival=[None, search(run, preset=preset)])
        print(pandas.DataFrame(design.sweep(figures, points, run)).T)
    for change in OTHER_LINKS:
        retuned = {"change": change} if change == "Predistorter" else {}
        rivals = [None, search(run, preset=FLAGSHIP, **retuned)]
        points = design.combinations(preset=[FLAGSHIP], rival=rivals, change=[change])
        print(change, design.sweep(elsewhere, points, run))


if __name__ == "__main__":
    main()
