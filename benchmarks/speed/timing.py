"""Times our code beside its alternatives, taking turns so that both meet the same machine."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

Work = Callable[[], Any]

# Freeing one large block makes glibc reuse memory. Until then NumPy runs up to three times slower.
np.empty(31 << 20, "uint8")


@dataclasses.dataclass(frozen=True)
class Race:
    """One job done several ways. Each way must finish its work before it returns.

    Attributes:
        alternatives: By name. We are compared with the fastest.
        target: The ratio to reach. A race without one is there for context.
        units: How many steps or calls one run holds. Times are given per unit.
    """

    name: str
    ours: Work
    alternatives: dict[str, Work]
    target: float | None
    units: int = 1

    def run(self) -> dict[str, Any]:
        ours, *others = seconds([self.ours, *self.alternatives.values()]) / self.units
        best = int(np.argmin(others))
        return {
            "work": self.name,
            "ours_ms": 1e3 * ours,
            "alternative_ms": 1e3 * others[best],
            "alternative": list(self.alternatives)[best],
            "ratio": others[best] / ours,
            "target": self.target,
        }


def seconds(ways: list[Work], rounds: int = 5, at_least: float = 0.05) -> np.ndarray:
    """The least time of each way, after a first run that traces and compiles.

    Whatever else the machine does can only add time, and on a virtual one it often doubles it.
    """

    def one_round(work: Work) -> float:
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < at_least:
            work()
            calls += 1
        return elapsed / calls

    for work in ways:
        work()
    return np.min([[one_round(work) for work in ways] for _ in range(rounds)], axis=0)


def check_agreement(ours: Any, theirs: Any, tolerance: float = 1e-3) -> None:
    """A ratio means nothing unless both sides compute the same thing."""
    ours, theirs = (keras.ops.convert_to_numpy(value) for value in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * np.abs(theirs).max())
