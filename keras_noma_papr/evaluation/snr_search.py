"""The SNR that meets an error rate."""

import math
import sys
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.error_rate import error_rates
from keras_noma_papr.evaluation.simulator import Simulator

LOWEST_SNR_DB, HIGHEST_SNR_DB = -20.0, 70.0

# Fewer would leave the SNR uncertain by more than about 0.3 dB.
FEWEST_ERRORS = 20


def snr_for_ber(
    link: Any, ber: float = 1e-3, *, rate: str = "ber", min_errors: int = 4000, **options: Any
) -> float:
    """The SNR in dB at which the error rate falls to `ber`; `inf` if it has not by 70 dB.

    With several users it is the first user's SNR at which all of them have got there. The default
    `min_errors` fixes it within about 0.03 dB, unless the curve flattens near `ber`.

    Args:
        link: Anything that `error_rates` takes.
        rate: `"ser"` applies the target to the symbol or message error rate.
        options: Passed on to `error_rates`. `max_examples` limits each point of the search, and
            `num_examples` fixes it; too few to see `ber` are an error.

    >>> round(snr_for_ber(OFDMLink(input_backoff_db=30), 1e-3, progress=False) - 30, 1)
    9.8
    """
    checks.number("ber", ber, 1e-9, 0.4)
    layout = Simulator(link, options.get("num_bits"), options.get("bits_per_symbol")).layout
    trials = np.array(layout.bits_per_user)
    if checks.one_of("rate", rate, ("ber", "ser")) == "ser":
        trials //= layout.bits_per_symbol

    most, exactly = options.pop("max_examples", None), options.get("num_examples")
    for name, count in (("max_examples", most), ("num_examples", exactly)):
        fewest = math.ceil(FEWEST_ERRORS / ber / trials.min())
        if count is not None and checks.integer(name, count) < fewest:
            what = f"at least {fewest}, to see {FEWEST_ERRORS} errors at a rate of {ber:g}"
            raise ValueError(checks.expected(name, what, count))

    def crossing(points: np.ndarray, errors: int) -> float:
        examples = min(math.ceil(errors / ber / trials.min()), most or sys.maxsize)
        # Points well above the target stop early; those near it run to the limit.
        result = error_rates(link, points, min_errors=3 * errors, max_examples=examples, **options)
        worst = getattr(result, f"user_{rate}").max(axis=1)
        first = int(np.argmax(worst <= ber))
        if worst[first] > ber or first == 0:
            return math.inf if worst[first] > ber else -math.inf
        logs = np.log(np.maximum(worst[[first, first - 1]], ber / errors))
        return float(np.interp(math.log(ber), logs, points[[first, first - 1]]))

    snr_db = crossing(np.arange(LOWEST_SNR_DB, HIGHEST_SNR_DB + 1, 3.0), 100)
    checks.integer("min_errors", min_errors)
    for width in (0.4, 1.2, 3.6, 10.0) if math.isfinite(snr_db) else ():
        if math.isfinite(fine := crossing(snr_db + width * np.arange(-2, 3), min_errors)):
            return fine
    return max(snr_db, LOWEST_SNR_DB) if snr_db < 0 else math.inf
