"""An amplifier from its name on the command line."""

import re

from keras_noma_papr import captures, checks
from keras_noma_papr.layers import Amplifier, RAPPAmplifier, SalehAmplifier, reference_amplifier
from keras_noma_papr.standards.amplifiers import COEFFICIENTS


def named_amplifier(name: str) -> Amplifier:
    if name.lower().endswith(".json"):
        return captures.load_fit(name).amplifier
    if found := re.fullmatch(r"rapp(?::(\d+\.?\d*))?", name.lower()):
        return RAPPAmplifier(float(found[1] or 2))
    if name.lower() == "saleh":
        return SalehAmplifier()
    if name not in COEFFICIENTS:
        what = f"rapp:P, saleh, one of {list(COEFFICIENTS)}, or a .json file from `knp fit`"
        raise ValueError(checks.expected("amplifier", what, name))
    return reference_amplifier(name)
