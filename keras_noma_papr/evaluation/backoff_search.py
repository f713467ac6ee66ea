import functools
import math
from collections.abc import Callable

LOWEST_BACKOFF_DB, HIGHEST_BACKOFF_DB = -20.0, 40.0


def least_backoff(excess: Callable[[float], float], tolerance: float) -> float:
    """The back-off in dB at which `excess` falls to 0; `inf` if it has not by the highest."""
    from scipy.optimize import brentq

    excess = functools.cache(excess)
    # Walk from a usual back-off to the crossing, since a model's far ends may not be monotonic.
    near = 4.0
    step = 4.0 if excess(near) > 0 else -4.0
    while LOWEST_BACKOFF_DB <= near + step <= HIGHEST_BACKOFF_DB:
        if excess(near) * excess(near + step) <= 0:
            return float(brentq(excess, near, near + step, xtol=tolerance))
        near += step
    return math.inf if step > 0 else near
