"""Recordings in the formats of analysers, signal generators, NumPy and MATLAB."""

import csv
import dataclasses
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.captures.csv_samples import read_csv
from keras_noma_papr.files import PathLike, replacing

# A second at 100 MHz, and some hundred times what a fit needs.
MAX_FILE_BYTES = 2**30
SIGMF = (".sigmf", ".sigmf-meta", ".sigmf-data")
TEXT = (".csv", ".tsv", ".txt")

Selection = str | Sequence[str | int] | None


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """Complex `samples`, and their `sample_rate` in hertz if the file gives one."""

    samples: np.ndarray
    sample_rate: float | None = None


def read(path: PathLike, select: Selection = None) -> Recording:
    """Reads one signal from a CSV, `.npy`, `.mat` or SigMF file of at most 1 GiB.

    Args:
        select: For a file with several signals: the name of a complex variable or column, or a
            pair of names for I and Q. CSV columns may also be given by position.
    """
    path = Path(path)
    ending = checks.one_of("path's ending", path.suffix.lower(), (*TEXT, ".npy", ".mat", *SIGMF))
    names = [select] if isinstance(select, str) else select
    if names is not None and (len(names) not in (1, 2) or ending not in (*TEXT, ".mat")):
        what = "one name, or two for I and Q, in a CSV or .mat file"
        raise ValueError(checks.expected("select", what, select))
    data = path.with_suffix(".sigmf-data") if ending == ".sigmf-meta" else path
    if data.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"Expected a file of at most 1 GiB; save a shorter part. Received: {data}")
    try:
        if ending in SIGMF:
            samples, rate = _read_sigmf(path)
        elif ending == ".mat":
            samples, rate = _read_mat(path, names)
        elif ending == ".npy":
            samples, rate = np.lib.format.open_memmap(path, "r"), None
        else:
            samples, rate = read_csv(path, names), None
        return Recording(as_samples("samples", samples), rate and checks.positive("rate", rate))
    except (ValueError, TypeError, csv.Error) as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def write(path: PathLike, samples: Any, sample_rate: float) -> None:
    """Writes a waveform for a signal generator, as complex float32, whole or not at all.

    Args:
        path: A `.sigmf` archive; a `.sigmf-meta` file, with its data beside it; or a `.mat` file,
            which gets the column `samples` and the number `sample_rate`.
    """
    path, rate = Path(path), checks.positive("sample_rate", sample_rate)
    checks.one_of("path's ending", path.suffix, (".mat", *SIGMF[:2]))
    samples = as_samples("samples", samples).astype("complex64")
    with replacing(path) as draft:
        if path.suffix == ".mat":
            from scipy.io import savemat

            return savemat(draft, {"samples": samples[:, None], "sample_rate": rate})
        import sigmf

        recording = sigmf.fromarray(samples)
        recording.sample_rate = rate
        recording.tofile(draft)
        if path.suffix == ".sigmf-meta":
            draft.with_suffix(".sigmf-data").replace(path.with_suffix(".sigmf-data"))


def as_samples(name: str, value: Any) -> np.ndarray:
    """A finite complex vector, from a complex one or from I and Q as two columns or rows."""
    array = np.squeeze(np.asarray(value))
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


def _read_mat(path: Path, names: Sequence[Any] | None) -> tuple[Any, float | None]:
    from scipy.io.matlab import MatReadError, loadmat

    try:
        found = {name: v for name, v in loadmat(path).items() if not name.startswith("__")}
    except (NotImplementedError, MatReadError, OSError, IndexError) as error:
        raise ValueError(f"it is damaged, or needs saving with `-v7` ({error})") from error
    signals = [name for name, value in found.items() if value.size > 2]
    names = names or (["I", "Q"] if {"I", "Q"} <= set(signals) else signals[: len(signals) == 1])
    if not names or not set(names) <= set(signals):
        raise ValueError(f"its signals are {signals}. Name one with `select`, or two for I and Q.")
    rates = [v.item() for name, v in found.items() if name.lower() in ("fs", "sample_rate")]
    return np.stack([found[name] for name in names], axis=-1), next(iter(rates), None)


def _read_sigmf(path: Path) -> tuple[Any, float | None]:
    import sigmf

    try:
        recording = sigmf.fromfile(path)
        return recording.read_samples(), recording.get_global_field("core:sample_rate")
    except (sigmf.error.SigMFError, tarfile.TarError, OSError, KeyError) as error:
        raise ValueError(f"it is not a whole SigMF recording ({error!r})") from error
