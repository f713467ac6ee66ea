"""Argument checks. Each returns the value as a plain Python type, or raises an error naming it."""

import math
import numbers
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

T = TypeVar("T")

MAX_OVERSAMPLING = 256


def expected(name: str, what: str, value: Any) -> str:
    """The wording that all argument errors share."""
    return f"Expected `{name}` to be {what}. Received: {name}={value!r}"


def integer(name: str, value: Any, minimum: int = 1, maximum: float = math.inf) -> int:
    what = f"an integer of at least {minimum}"
    if maximum < math.inf:
        what = f"an integer from {minimum} to {maximum}"
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(expected(name, what, value))
    if not minimum <= int(value) <= maximum:
        raise ValueError(expected(name, what, value))
    return int(value)


def number(name: str, value: Any, minimum: float = -math.inf, maximum: float = math.inf) -> float:
    if getattr(value, "shape", None) == ():  # a scalar array or tensor
        try:
            value = float(value)
        except TypeError as error:
            raise TypeError(expected(name, "a number, not a traced tensor", value)) from error
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(expected(name, "a number", value))
    if not math.isfinite(value):
        raise ValueError(expected(name, "finite", value))
    if not minimum <= float(value) <= maximum:
        what = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise ValueError(expected(name, what, value))
    return float(value)


def positive(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise ValueError(expected(name, "above 0", value))
    return float(value)


def optional_positive(name: str, value: Any) -> float | None:
    return None if value is None else positive(name, value)


def sequence(name: str, value: Any, what: str) -> tuple[Any, ...]:
    """A non-empty tuple. `what` says what is wanted, as in "one SNR per user"."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise TypeError(expected(name, what, value))
    if not (items := tuple(value)):
        raise ValueError(expected(name, what, value))
    return items


def interval(name: str, value: Any) -> tuple[float, float]:
    what = "a pair (low, high) with low <= high"
    ends = [number(name, end) for end in sequence(name, value, what)]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError(expected(name, what, value))
    return ends[0], ends[1]


def one_of(name: str, value: T, options: Collection[Any]) -> T:
    if value not in list(options):
        raise ValueError(expected(name, f"one of {list(options)}", value))
    return value


def instance(name: str, value: T, kind: Any, what: str) -> T:
    if not isinstance(value, kind):
        raise TypeError(expected(name, what, value))
    return value


def oversampling(value: Any) -> int:
    return integer("oversampling", value, 1, MAX_OVERSAMPLING)


def acpr(name: str, value: Any) -> float:
    if number(name, value) > 0:
        raise ValueError(expected(name, "negative: an ACLR of 45 dB is an ACPR of -45", value))
    return float(value)
