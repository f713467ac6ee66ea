"""One function for each measurement of docs/learned-waveforms.md."""

import functools
import math
import time
from typing import Any

import keras
import numpy as np
from scipy.optimize import brentq

import keras_noma_papr as knp
from keras_noma_papr import design, evaluation, presets
from keras_noma_papr.backend.compilation import compile_function
from keras_noma_papr.presets.recipes.learned_waveforms import RECIPES

PRESETS = [name for name, recipe in RECIPES.items() if not recipe.specification.rate]

# Taper, clipping ratio in dB, passes.
Classical = tuple[float, float, int]


def acpr_of(preset: str) -> float:
    return RECIPES[preset].specification.acpr_db


def link_of(preset: str, classical: Classical | str | None = None, **changes: Any) -> knp.OFDMLink:
    """The preset, or a classical waveform on its link."""
    if classical is None:
        return presets.load(preset).replace(**changes) if changes else presets.load(preset)
    if isinstance(classical, str):
        waveform = getattr(knp, classical)()
    else:
        waveform = knp.ClipAndFilter(classical[1], classical[2], knp.DFTSpread(classical[0]))
    return knp.OFDMLink(waveform, bits_per_symbol=RECIPES[preset].bits_per_symbol, **changes)


def at_limit(link: knp.OFDMLink, acpr_db: float) -> dict[str, Any]:
    return evaluation.compare({"": link}, acpr_db, papr_examples=1000, progress=False)[""]


def tuned(preset: str) -> dict[str, Any]:
    link = design.tune_classical(link_of(preset, "PlainOFDM"), acpr_of(preset), progress=False)
    found: Any = link.waveform
    settings = found.base.taper, found.clipping_ratio_db, found.passes
    return {"settings": settings, **at_limit(link, acpr_of(preset))}


def floor(preset: str) -> Any:
    return evaluation.error_rates(link_of(preset), [30], 50_000, progress=False)


def trade_off(preset: str, classical: Any, backoffs_db: list[float]) -> Any:
    return evaluation.backoff_sweep(link_of(preset, classical), backoffs_db, progress=False)


def resized(preset: str, size: int) -> dict[str, Any]:
    return at_limit(link_of(preset, num_subcarriers=size), acpr_of(preset))


def other_amplifier(preset: str, classical: Any, p: float) -> dict[str, Any]:
    return at_limit(link_of(preset, classical, amplifier=knp.RAPPAmplifier(p)), acpr_of(preset))


def wrong_backoff(preset: str, classical: Any, error_db: float) -> dict[str, Any]:
    """The amplifier is driven `error_db` harder than the receiver was calibrated for."""
    link = link_of(preset, classical)
    link.input_backoff_db = evaluation.backoff_for_acpr(link, acpr_of(preset))
    link.back_off.db -= error_db
    snr_db = evaluation.snr_for_ber(link, min_errors=1500, progress=False)
    return {"acpr_db": evaluation.spectrum(link).acpr_db, "peak_snr_db": snr_db}


def coded(preset: str, classical: Any, fading: bool, snr_db: list[float]) -> dict[str, Any]:
    """Block error rates with the 5G LDPC code at rate 1/2, over four OFDM symbols."""
    changes: dict[str, Any] = {}
    if fading:
        channel = knp.SionnaChannel("TDL-A", delay_spread=100e-9)
        changes = {"fading": channel, "subcarrier_spacing": 30e3, "cyclic_prefix": 6}
    link = link_of(preset, classical, **changes)
    if classical:
        link.input_backoff_db = evaluation.backoff_for_acpr(link, acpr_of(preset))
    rates = evaluation.error_rates(knp.CodedLink(link, 0.5, 4), snr_db, 1365, progress=False).ser
    logs = np.log10(np.maximum(rates, 1e-4))
    return {"bler": rates, "snr_db": np.interp(2, -logs, snr_db, math.nan, math.nan)}


def transmitter_only(bits_per_symbol: int, evm: float, passes: int, learned: bool) -> Any:
    """PAPR at equal EVM, and the transmitter's processor time per symbol."""
    make = functools.partial(knp.OFDMLink, bits_per_symbol=bits_per_symbol, input_backoff_db=40)
    if learned:
        link = design.train_transmitter(make(knp.LearnedClipping(evm, passes)), verbose=0)
    else:

        def excess(ratio_db: float) -> float:
            return math.log(evaluation.evm(make(knp.ClipAndFilter(ratio_db, passes))) / evm)

        link = make(knp.ClipAndFilter(brentq(excess, -1, 8, xtol=0.01), passes))
    transmit = compile_function(link.transmitter, link.transmitter)
    bits = keras.ops.cast(link.random_bits(512), "float32")
    seconds = []
    for _ in range(20):
        start = time.process_time()
        keras.ops.convert_to_numpy(transmit(bits))
        seconds.append(time.process_time() - start)
    papr_db = evaluation.papr_ccdf(link).at(1e-3)
    return {"evm": evaluation.evm(link), "papr_db": papr_db, "us": np.median(seconds) / 512e-6}
