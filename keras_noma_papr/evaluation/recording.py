"""A continuous signal, from a file, an array or a link's stream."""

import dataclasses
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks

# A signal is idle where so many samples in a row stay below this share of its peak power.
IDLE_SAMPLES, IDLE_LEVEL = 256, 1e-3


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """Complex `samples`, and their `sample_rate` in hertz if it is known."""

    samples: np.ndarray
    sample_rate: float | None = None


def is_recording(value: Any) -> bool:
    """Whether a measurement was given samples, and not a link or a function."""
    return isinstance(value, Recording | np.ndarray) or ops.is_tensor(value)


def as_samples(name: str, value: Any) -> np.ndarray:
    """A finite complex vector, from a complex one or from I and Q as two columns or rows."""
    value = value.samples if isinstance(value, Recording) else value
    array = np.squeeze(ops.convert_to_numpy(value) if ops.is_tensor(value) else value)
    if array.dtype.kind in "iuf" and array.ndim == 2 and 2 in array.shape:
        array = (array if array.shape[1] == 2 else array.T) @ [1, 1j]
    if array.dtype.kind != "c" or array.ndim != 1 or not array.imag.any():
        raise ValueError(
            f"Expected `{name}` to be one complex signal, or I and Q as two columns, with Q not "
            f"all 0. Received: shape={array.shape}, dtype={array.dtype}"
        )
    if len(bad := np.flatnonzero(~np.isfinite(array))):
        raise ValueError(
            f"Expected `{name}` to be finite. Received: {len(bad)} NaN or infinite samples, the "
            f"first at index {bad[0]}"
        )
    return np.array(array, complex)


def one_rate(sample_rate: float | None, *signals: Any) -> float:
    """The sample rate in hertz, on which the argument and all recordings that have one agree."""
    stated = [sample_rate, *(getattr(own, "sample_rate", None) for own in signals)]
    rates = [checks.positive("sample_rate", rate) for rate in stated if rate is not None]
    if not rates or not np.allclose(rates, rates[0], rtol=1e-6):
        what = "one rate in hertz, from the argument or from the files"
        raise ValueError(checks.expected("sample_rate", what, rates or None))
    return rates[0]


def is_active(x: np.ndarray) -> np.ndarray:
    """For each sample, whether it lies within a burst."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    is_loud = abs(x) ** 2 > IDLE_LEVEL * np.max(abs(x)) ** 2
    return minimum_filter1d(maximum_filter1d(is_loud, IDLE_SAMPLES + 1), IDLE_SAMPLES + 1)


def active_powers(x: np.ndarray) -> np.ndarray:
    """`abs(x)**2` of the samples that are not idle."""
    return abs(x[is_active(x)]) ** 2
