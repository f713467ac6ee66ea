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
from keras_noma_papr.ops.backend import Tensor, compile_function
from keras_noma_papr.ops.envelope import rapp
from keras_noma_papr.presets.recipes.learned_waveforms import RECIPES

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


def tuned(preset: str, p: float = 2.0) -> dict[str, Any]:
    like = link_of(preset, "PlainOFDM", amplifier=knp.RAPPAmplifier(p))
    link = design.tune_classical(like, acpr_of(preset), progress=False)
    found: Any = link.waveform
    settings = found.base.taper, found.clipping_ratio_db, found.passes
    return {"settings": settings, **at_limit(link, acpr_of(preset))}


def target(preset: str) -> dict[str, Any]:
    link = link_of(preset)
    figures = {
        "verdict": RECIPES[preset].specification.check(link, seed=2),
        "papr_db": evaluation.papr_ccdf(link, 20_000).at(1e-3),
        "weights": sum(math.prod(weight.shape) for weight in link.trainable_weights),
    }
    if link.bits_per_symbol == 2:
        figures["floor"] = evaluation.error_rates(link, [30], 100_000, progress=False)
    return figures


def trade_off(preset: str, classical: Any, backoffs_db: list[float]) -> Any:
    return evaluation.backoff_sweep(link_of(preset, classical), backoffs_db, progress=False)


def resized(preset: str, size: int) -> dict[str, Any]:
    return at_limit(link_of(preset, num_subcarriers=size), acpr_of(preset))


class VaryingRapp(knp.RAPPAmplifier):
    """Draws `p` for each symbol, evenly in its logarithm from 1.5 to 4."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seeds = keras.random.SeedGenerator()

    def amplify(self, x: Tensor) -> Tensor:
        shape = (keras.ops.shape(x)[0], 1)
        log_p = keras.random.uniform(shape, math.log(1.5), math.log(4), seed=self.seeds)
        return rapp(x, keras.ops.exp(log_p))


def other_amplifiers(preset: str, ps: list[float], trained_on: Any = None) -> list[Any]:
    """The preset at each `p`, as shipped or after 3,000 more steps on one `p` or on `"range"`."""
    link = link_of(preset)
    if trained_on:
        amplifier = VaryingRapp() if trained_on == "range" else knp.RAPPAmplifier(trained_on)
        link, _ = design.train_to_specification(
            link.replace(amplifier=amplifier),
            design.Specification(acpr_of(preset)),
            steps=3000,
            learning_rate=3e-3,
            check_bits=2**18,
            verbose=0,
        )
    return [at_limit(link.replace(amplifier=knp.RAPPAmplifier(p)), acpr_of(preset)) for p in ps]


def with_sionna(preset: str, classical: Any, code_rate: float | None, fading: bool) -> float:
    """The peak SNR for a block error rate of 1e-2, or without a code for a BER of 1e-2."""
    changes = {}
    if fading:
        channel = knp.SionnaChannel("TDL-A", delay_spread=100e-9)
        changes = {"fading": channel, "subcarrier_spacing": 30e3, "cyclic_prefix": 6}
    link = link_of(preset, classical, **changes)
    link.input_backoff_db = evaluation.backoff_for_acpr(link, acpr_of(preset))
    if code_rate is None:
        return evaluation.snr_for_ber(link, 1e-2, min_errors=20_000, progress=False)
    coded = knp.CodedLink(link, code_rate, uses_per_codeword=4)
    return evaluation.snr_for_ber(coded, 1e-2, rate="ser", min_errors=50, progress=False)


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
