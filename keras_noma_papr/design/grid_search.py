"""Coordinate descent over settings that each take a few values."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

# Less than this is within the noise of a measurement, and not worth a further step.
LEAST_GAIN_DB = 0.01

Point = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Family:
    """The candidates on a grid. `make` takes one value from each of the `axes`."""

    make: Callable[..., Any]
    axes: Sequence[Sequence[Any]]

    def at(self, point: Point) -> Any:
        """The candidate at these indices, or `None` outside the grid."""
        pairs = list(zip(point, self.axes, strict=True))
        is_inside = all(0 <= index < len(axis) for index, axis in pairs)
        return self.make(*(axis[index] for index, axis in pairs)) if is_inside else None

    @property
    def middle(self) -> Point:
        return tuple(len(axis) // 2 for axis in self.axes)

    def descend(self, best: Point, cost_db: Callable[[Any], float]) -> Any:
        """Moves along each axis in turn while that helps, and returns the candidate there.

        From an infinite cost, such as an error floor, it first moves up the first axis.
        """
        while math.isinf(cost_db(self.at(best))) and best[0] + 1 < len(self.axes[0]):
            best = (best[0] + 1, *best[1:])
        previous = None
        while best != previous:
            previous = best
            for axis, step in itertools.product(range(len(best)), (-1, 1)):
                while True:
                    other = (*best[:axis], best[axis] + step, *best[axis + 1 :])
                    if not cost_db(self.at(other)) < cost_db(self.at(best)) - LEAST_GAIN_DB:
                        break
                    best = other
        return self.at(best)
