"""The SNR that meets an error rate, or a mutual information."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.evaluation.error_rate import ERRORS_PER_BLOCK, error_rates
from keras_noma_papr.evaluation.information_rate import achievable_rates
from keras_noma_papr.evaluation.simulator import Simulator
from keras_noma_papr.links.link import Link

LOWEST_SNR_DB, HIGHEST_SNR_DB, COARSE_STEP_DB = -20.0, 70.0, 3.0
COARSE_POINTS = 5

# Fewer would leave the SNR uncertain by more than about 0.3 dB.
FEWEST_ERRORS = 20
BLOCKS_PER_POINT = 2000
RATE_BITS = 2**22

# A rate is straight enough between points that are the first of these apart.
FINE_STEPS_DB = (0.3, 2.0, 8.0)


def snr_for_ber(
    link: Any, ber: float = 1e-3, *, rate: str = "ber", min_errors: int = 4000, **options: Any
) -> float:
    """The `snr_db` at which the error rate falls to `ber`; `inf` if it has not by 70 dB.

    It is the peak SNR only if the amplifier saturates at 1; `compare` gives both.

    With several users it is the first user's SNR at which all of them have got there. The default
    `min_errors` fixes it within about 0.03 dB, unless the curve flattens near `ber`.

    Args:
        link: Anything that `error_rates` takes.
        rate: `"ser"` applies the target to the symbol or message error rate, and `"bler"` to the
            block error rate.
        options: Passed on to `error_rates`. `max_examples` limits each point of the search, and
            `num_examples` fixes it; too few to see `ber` are an error.

    >>> round(snr_for_ber(OFDMLink(input_backoff_db=30), 1e-3, progress=False) - 30, 1)
    9.8
    """
    checks.number("ber", ber, 1e-9, 0.4)
    layout = Simulator(link, options.get("num_bits"), options.get("bits_per_symbol")).layout
    units = {"ber": 1, "ser": layout.bits_per_symbol, "bler": layout.bits_per_user}
    trials = np.array(layout.bits_per_user) // units[checks.one_of("rate", rate, units)]
    # Errors in a codeword, or in a slot's fade, come together. Only the failed blocks tell much.
    is_blockwise = getattr(link, "code", None) or getattr(getattr(link, "grid", None), "slot", None)
    fewest_examples = BLOCKS_PER_POINT if is_blockwise else 1

    most = options.pop("max_examples", None)
    exactly = options.get("num_examples")
    for name, count in (("max_examples", most), ("num_examples", exactly)):
        fewest = math.ceil(FEWEST_ERRORS / ber / trials.min())
        if count is not None and checks.integer(name, count) < fewest:
            what = f"at least {fewest}, to see {FEWEST_ERRORS} errors at a rate of {ber:g}"
            raise ValueError(checks.expected(name, what, count))

    def crossing(points: np.ndarray, errors: int) -> float:
        examples = max(errors / ber / trials.min(), fewest_examples * errors / min_errors)
        examples = min(math.ceil(examples), most or sys.maxsize)
        # Points well above the target stop early; those near it run to the limit.
        enough = 3 * errors * (ERRORS_PER_BLOCK if rate == "bler" else 1)
        result = error_rates(link, points, min_errors=enough, max_examples=examples, **options)
        worst = getattr(result, f"user_{rate}").max(axis=1)
        first = int(np.argmax(worst <= ber))
        if worst[first] > ber or first == 0:
            return math.inf if worst[first] > ber else -math.inf
        logs = np.log(np.maximum(worst[[first, first - 1]], ber / errors))
        return float(np.interp(math.log(ber), logs, points[[first, first - 1]]))

    checks.integer("min_errors", min_errors)
    snr_db = _first_crossing(lambda points: crossing(points, min(100, max(10, min_errors // 10))))
    for width in (0.4, 1.2, 3.6, 10.0) if math.isfinite(snr_db) else ():
        if math.isfinite(fine := crossing(snr_db + width * np.arange(-2, 3), min_errors)):
            return fine
    return max(snr_db, LOWEST_SNR_DB) if snr_db < 0 else math.inf


def _first_crossing(crossing: Callable[[np.ndarray], float]) -> float:
    """Walks up a few coarse points at a time, since those far above the answer cost the most."""
    points = np.arange(LOWEST_SNR_DB, HIGHEST_SNR_DB + 1, COARSE_STEP_DB)
    for start in range(0, len(points) - 1, COARSE_POINTS):
        if (found := crossing(points[start : start + COARSE_POINTS + 1])) < math.inf:
            return float(points[start]) if start and math.isinf(found) else found
    return math.inf


def snr_for_bler(link: Any, bler: float = 0.1, *, min_errors: int = 400, **options: Any) -> float:
    """The `snr_db` at which each user's block error rate falls to `bler`, as in `snr_for_ber`.

    `min_errors` counts failed blocks. The default fixes the SNR within about 0.03 dB in white
    noise, and 0.15 dB in fading.
    """
    return snr_for_ber(link, bler, rate="bler", min_errors=min_errors, **options)


def user_rates(link: Link, rate: Any) -> np.ndarray:
    """One checked information rate for each user of a link, which must have no code."""
    if checks.instance("link", link, Link, "a link").code:
        what = "one without a code, such as `link.replace(code=None)`"
        raise ValueError(checks.expected("link", what, link.code))
    rates = [checks.positive("rate", own) for own in np.ravel(rate)]
    num_users = len(link.layout.bits_per_user)
    if len(rates) not in (1, num_users):
        raise ValueError(checks.expected("rate", "one number, or one per user", rate))
    return np.broadcast_to(rates, num_users)


def snr_for_rate(
    link: Link,
    rate: Any,
    num_examples: int | None = None,
    seed: int = 0,
    *,
    outage: float | None = None,
    batch_size: int | None = None,
) -> float:
    """The `snr_db` at which `achievable_rates` reaches `rate`; `inf` if it has not by 70 dB.

    Args:
        link: Without a code.
        rate: The bit-wise mutual information in bits per channel use: one number, or one per user.
        num_examples: By default about four million bits, and at least 2,000 examples.
        outage, batch_size: As in `achievable_rates`.

    >>> link = OFDMLink(amplifier=LinearAmplifier(), input_backoff_db=0)
    >>> round(snr_for_rate(link, 1.0, 2000), 1)  # the known limit for QPSK at rate 1/2
    0.2
    """
    wanted = user_rates(link, rate)
    count = num_examples or max(BLOCKS_PER_POINT, RATE_BITS // link.num_bits)

    def crossing(points: np.ndarray, count: int, outage: float | None) -> float:
        """The bits are sent once for all the points. Beyond them, it is `-inf` or `inf`."""
        rates = achievable_rates(
            link, points, count, seed, outage=outage, batch_size=batch_size
        ).user_rate
        surplus = np.min(rates - wanted, axis=1)
        # The first, since logits that ignore distortion lose their worth again at a high SNR.
        first = int(np.argmax(surplus >= 0))
        if surplus[first] < 0 or first == 0:
            return math.inf if surplus[first] < 0 else -math.inf
        return float(np.interp(0, surplus[first - 1 : first + 1], points[first - 1 : first + 1]))

    rough = min(count, batch_size or Simulator(link).batch_size)
    snr_db = _first_crossing(
        lambda points: crossing(
            points, rough, max(outage, 1 / rough) if outage and rough > 1 else None
        )
    )
    for step in FINE_STEPS_DB if math.isfinite(snr_db) else ():
        if math.isfinite(fine := crossing(snr_db + step * np.arange(-2, 3), count, outage)):
            if step == FINE_STEPS_DB[0]:
                return fine
            finest = crossing(fine + FINE_STEPS_DB[0] * np.arange(-2, 3), count, outage)
            return finest if math.isfinite(finest) else fine
    if snr_db == -math.inf:
        raise ValueError(checks.expected("rate", f"above the link's at {LOWEST_SNR_DB:g} dB", rate))
    return math.inf
