import math
from typing import Any

import keras_noma_papr as knp
from keras_noma_papr import ClipAndFilter, OffsetSpread, design, evaluation, presets
from keras_noma_papr.presets.recipes.learned_waveforms import RECIPES

GOALS = {name: x.specification for name, x in RECIPES.items() if x.specification.rate}
NUM_SYMBOLS, SYMBOLS_PER_CODEWORD, RETRAINING_STEPS = 8000, 12, 5000

# What `search` finds for each preset: the waveform, and its bits per symbol.
RIVALS = {
    "rate1-acpr45": (ClipAndFilter(-20, 64, OffsetSpread(0.42, 3)), 2),
    "rate1.5-acpr45": (ClipAndFilter(1, 16, knp.ExtendedSpread(0, 0.15)), 2),
    "rate2-acpr45": (ClipAndFilter(2, 16, OffsetSpread(0, 0)), 4),
    "rate1-acpr30": (ClipAndFilter(0, 16, OffsetSpread(0.26, 1.2)), 2),
}
FAMILIES = {"ACE": [knp.ActiveConstellationExtension], "mu-law": [knp.MuLawCompanding]}
SPREAD = [knp.ExtendedSpread, OffsetSpread]

# What a preset never saw in training. Each side gets the back-off that it needs there.
OTHER_LINKS: dict[str, dict[str, Any]] = {
    "p = 1.5": {"amplifier": knp.RAPPAmplifier(1.5)},
    "p = 4": {"amplifier": knp.RAPPAmplifier(4)},
    "GaAs": {"amplifier": knp.reference_amplifier("GaAs 2 GHz")},
    "Oversampling 8": {"oversampling": 8},
}


def link_of(preset: str, side: str) -> knp.OFDMLink:
    if side == "learned":
        return presets.load(preset)
    waveform, bits = RIVALS[preset]
    link = knp.OFDMLink(waveform, bits_per_symbol=bits)
    link.input_backoff_db = evaluation.backoff_for_acpr(
        link, GOALS[preset].acpr_db, num_examples=2000
    )
    return link


def search(preset: str, family: str | None = None, **arguments: Any) -> dict[str, Any]:
    goal, options = GOALS[preset], {"families": FAMILIES.get(family, SPREAD), "progress": False}
    link = design.tune_classical(knp.OFDMLink(**arguments), goal.acpr_db, rate=goal.rate, **options)
    found = f"{link.waveform}, {link.bits_per_symbol} bits"
    return {"snr_db": evaluation.snr_for_rate(link, goal.rate, NUM_SYMBOLS), "waveform": found}


def figures(preset: str, side: str) -> dict[str, Any]:
    link, rate = link_of(preset, side), GOALS[preset].rate
    sent = evaluation.spectrum(link)
    coded = link.replace(code=knp.LDPC(rate / link.rate, SYMBOLS_PER_CODEWORD))
    return {
        "acpr_db": sent.acpr_db,
        "input_backoff_db": link.input_backoff_db,
        "output_backoff_db": sent.output_backoff_db,
        "papr_db": evaluation.papr_ccdf(link, NUM_SYMBOLS).at(1e-3),
        "snr_db": evaluation.snr_for_rate(link, rate, NUM_SYMBOLS),
        "ldpc_snr_db": evaluation.snr_for_bler(coded, min_errors=100, progress=False),
    }


def elsewhere(change: str, side: str, preset: str = "rate1-acpr45") -> dict[str, Any]:
    link, goal = link_of(preset, side).replace(**OTHER_LINKS[change]), GOALS[preset]
    needed_db = evaluation.backoff_for_acpr(link, goal.acpr_db, num_examples=NUM_SYMBOLS // 8)
    link.input_backoff_db = needed_db
    snr_db = evaluation.snr_for_rate(link, goal.rate, NUM_SYMBOLS // 4)
    return {"snr_db": snr_db + 20 * math.log10(link.amplifier.saturation)}


def predistorted(preset: str, side: str) -> dict[str, Any]:
    """Behind an ideal predistorter, the rival is tuned again and the preset is trained on."""
    amplifier = knp.PredistortedAmplifier(knp.RAPPAmplifier(2))
    if side == "classical":
        return search(preset, amplifier=amplifier)
    link = presets.load(preset).replace(amplifier=amplifier)
    options = {"learning_rate": 4e-3, "refine": True, "check_bits": 2**20, "verbose": 0}
    _, verdict = design.train_to_specification(link, GOALS[preset], RETRAINING_STEPS, **options)
    return {"snr_db": verdict.peak_snr_db, "waveform": str(verdict)}
