"""Picks one signal, and its sample rate, among the named arrays of a file."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from keras_noma_papr.evaluation.recording import Recording

Selection = Sequence[str | int] | None

I_WORDS = {"i", "re", "real", "inphase", "idata"}
Q_WORDS = {"q", "im", "imag", "imaginary", "quadrature", "qdata"}

# A sample rate or its inverse and then its unit, in lower case and with letters alone.
RATE = (
    r"(?:fs|\w*sampl(?:e|ing)(?:rate|frequency|clock)|(?:ch|arb|adc|dac)?clock)(?:in)?"
    r"(?:([kmg]?)(?:hz|hertz|sp?s|sas|samples(?:per)?s(?:ec|econd)?))?"
)
PERIOD = (
    r"(?:dt|xdelta|xincrement|sampl(?:e|ing)(?:interval|period))(?:in)?"
    r"(?:([mun\u00b5\u03bcp]?)s(?:ecs?|econds?)?)?"
)
RATE_PREFIXES = {"k": 1e3, "m": 1e6, "g": 1e9}
PERIOD_PREFIXES = {"m": 1e-3, "u": 1e-6, "\u00b5": 1e-6, "\u03bc": 1e-6, "n": 1e-9, "p": 1e-12}

# An array with more columns than this is not a set of signals.
MAX_COLUMNS = 64


def stated_rate(name: str, value: float, unit: str = "") -> float | None:
    """The sample rate that a setting of this name gives, if it is one in a known unit."""
    unit += "Hz" if unit.lower() in RATE_PREFIXES else ""
    letters = "".join(filter(str.isalpha, name + unit)).lower()
    if found := re.fullmatch(RATE, letters):
        return value * RATE_PREFIXES.get(found[1], 1)
    if value and (found := re.fullmatch(PERIOD, letters)):
        return 1 / (value * PERIOD_PREFIXES.get(found[1], 1))
    return None


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name.lower().replace("-", "")))


def pick(
    arrays: Mapping[str, Recording], select: Selection, pairs_are_iq: bool = True
) -> Recording:
    """The signal that `select` names, or the only one. Its samples may be two columns, I and Q."""
    signals = {}
    for name, own in arrays.items():
        array = np.squeeze(own.samples)
        if array.ndim == 1:
            signals[name] = Recording(array, own.sample_rate)
        elif array.ndim == 2 and min(array.shape) <= MAX_COLUMNS:
            columns = enumerate(array.T if len(array) >= array.shape[1] else array)
            signals |= {f"{name}[{n}]": Recording(x, own.sample_rate) for n, x in columns}
    names = list(signals)
    if select is None:
        i, q = (
            [x for x in names if words_of(x.rpartition(".")[2]) & own] for own in (I_WORDS, Q_WORDS)
        )
        chosen = i + q if len(i) == len(q) == 1 and len(names) == 2 else names * (len(arrays) == 1)
        chosen = chosen if pairs_are_iq or len(chosen) == 1 else []
    else:
        chosen = [name for own in select for name in _named(own, names)]
    parts = [signals[name] for name in chosen]
    is_pair = len(parts) == 2 and not any(np.iscomplexobj(own.samples) for own in parts)
    if not (len(parts) == 1 or is_pair):
        raise ValueError(
            f"its signals are {names}. Give one with `select`, or two real ones for I and Q, by "
            "name or by position from 0."
        )
    return Recording(np.stack([own.samples for own in parts], axis=-1), parts[0].sample_rate)


def _named(wanted: str | int, names: list[str]) -> list[str]:
    if isinstance(wanted, int):
        found = names[wanted : wanted + 1]
    else:  # a struct's field needs no path, and an array stands for its columns
        found = [wanted] if wanted in names else []
        pattern = rf"(.*\.)?{re.escape(wanted)}(\[\d+\])?"
        found = found or [name for name in names if re.fullmatch(pattern, name)]
    if not found:
        raise ValueError(f"it has no signal {wanted!r} for `select`, only {names}.")
    return found
