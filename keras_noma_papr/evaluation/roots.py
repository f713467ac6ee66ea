"""The least setting that meets a condition, where each trial is a whole measurement."""

import functools
import math
from collections.abc import Callable


def least_passing(
    excess: Callable[[float], float],
    start: float,
    stride: float,
    bounds: tuple[float, float],
    tolerance: float | None = None,
) -> float:
    """Walks from `start` to where `excess` falls to 0, since far ends may not be monotonic.

    It gives `inf` if nothing up to the high bound passes, and the last point tried if all down to
    the low one do. With a `tolerance`, the answer lies on the passing side. Without one, it is
    interpolated within the last stride, which costs no further trials.
    """
    from scipy.optimize import brentq

    excess, near = functools.cache(excess), start
    step = stride if excess(near) > 0 else -stride
    while bounds[0] <= near + step <= bounds[1]:
        first, second = excess(near), excess(near + step)
        if (first > 0) != (second > 0):
            if tolerance is None:
                return near + step * first / (first - second)
            return float(brentq(excess, near, near + step, xtol=tolerance)) + tolerance
        near += step
    return math.inf if step > 0 else near
