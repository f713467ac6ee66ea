"""Recordings in the formats of analysers, radios, signal generators, NumPy and MATLAB."""

import csv
import os
import tarfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.captures.array_files import check_size, read_mat, read_npy, read_npz
from keras_noma_papr.captures.csv_samples import read_csv
from keras_noma_papr.captures.instrument_files import RAW_TYPES, read_iq_tar, read_raw, read_sigmf
from keras_noma_papr.captures.selection import Selection
from keras_noma_papr.evaluation.recording import Recording, as_samples
from keras_noma_papr.files import PathLike, replacing

SIGMF = [f".sigmf{end}" for end in ("", "-meta", "-data", "-collection", ".gz", ".xz", ".zip")]
CONVERTED_BY_SIGMF = [".wav", ".cdif", ".blue", ".tmp", ".xml"]
READERS: dict[str, Callable[[Path, Selection], Recording]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_csv),
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    ".iq.tar": read_iq_tar,
    **dict.fromkeys(SIGMF + CONVERTED_BY_SIGMF, read_sigmf),
}
WITH_RATE, WITHOUT_RATE = (".mat", ".npz", *SIGMF[:2]), (".csv", ".npy", ".cfile", ".cf32", ".fc32")
DAMAGE = (csv.Error, tarfile.TarError, zipfile.BadZipFile, ParseError, EOFError, KeyError)

# So many values that rise evenly are an axis, and not a signal.
AXIS_SAMPLES = 4


def read(
    path: PathLike | tuple[PathLike, PathLike],
    select: str | int | Sequence[str | int] | None = None,
    *,
    dtype: Any = None,
) -> Recording:
    """Reads one signal from a file of at most 1 GiB. Its ending gives the format.

    Args:
        path: A file, or a pair of files that hold I and Q.
        select: For a file with several signals: the name or position of a complex one, or those of
            two real ones for I and Q. The error for such a file lists them.
        dtype: Reads any file as raw I and Q in turn, each of this type, such as `"int16"`.
    """
    names = [select] if isinstance(select, str | int) else select
    if names is not None and len(names) not in (1, 2):
        raise ValueError(checks.expected("select", "one name, or two for I and Q", select))
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else [Path(own) for own in path]
    try:
        parts = [_read_one(own, names, dtype) for own in paths]
        samples = as_samples("samples", _joined(parts))
        steps = np.diff(samples.real)
        if len(samples) >= AXIS_SAMPLES and steps.min() > 0 and np.ptp(steps) < steps.min() / 2:
            raise ValueError("its first column rises evenly, so it is one real signal over time.")
        rate = parts[0].sample_rate
        return Recording(samples, None if rate is None else checks.positive("sample rate", rate))
    except (ValueError, TypeError, *DAMAGE) as error:
        cause = f"it is damaged or incomplete ({error!r})." if isinstance(error, DAMAGE) else error
        raise ValueError(f"Cannot read {' and '.join(map(str, paths))}: {cause}") from error


def _read_one(path: Path, select: Selection, dtype: Any) -> Recording:
    check_size(path.stat().st_size)
    if dtype := dtype or RAW_TYPES.get(path.suffix.lower()):
        checks.one_of("select", select, [None])
        return read_raw(path, dtype)
    for ending, reader in READERS.items():
        if path.name.lower().endswith(ending):
            return reader(path, select)
    raise ValueError(
        f"its ending is none of {[*READERS, *RAW_TYPES]}. For raw samples, give their `dtype`."
    )


def _joined(parts: list[Recording]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0].samples
    columns = [np.squeeze(own.samples) for own in parts]
    if len(parts) != 2 or any(x.shape != (len(columns[0]),) or x.imag.any() for x in columns):
        raise ValueError("a pair of files must hold one real signal each, of the same length.")
    return columns[0].real + 1j * columns[1].real


def write(path: PathLike, samples: Any, sample_rate: float | None = None) -> None:
    """Writes a waveform for a signal generator, as complex float32, whole or not at all.

    Args:
        path: A `.sigmf` archive, or a `.sigmf-meta` file with its data beside it; a `.mat` or
            `.npz` file, with `samples` and `sample_rate`; or without the rate, `.csv`, `.npy`, or
            raw `.cfile`.
        samples: An array, or a `Recording`.
        sample_rate: In hertz, by default the recording's.
    """
    path = Path(path)
    ending = checks.one_of("path's ending", path.suffix, WITH_RATE + WITHOUT_RATE)
    rate: Any = getattr(samples, "sample_rate", None) if sample_rate is None else sample_rate
    if ending in WITH_RATE:
        rate = checks.positive("sample_rate", rate)
    samples = as_samples("samples", samples).astype("complex64")
    with replacing(path) as draft:
        if ending == ".csv":
            np.savetxt(
                draft, np.c_[samples.real, samples.imag], "%.9g", ",", header="I,Q", comments=""
            )
        elif ending == ".npy":
            np.save(draft, samples)
        elif ending in RAW_TYPES:
            samples.astype("<c8").tofile(draft)
        elif ending == ".npz":
            np.savez(draft, samples=samples, sample_rate=rate)
        elif ending == ".mat":
            from scipy.io import savemat

            savemat(draft, {"samples": samples[:, None], "sample_rate": rate})
        else:
            _write_sigmf(path, draft, samples, rate)


def _write_sigmf(path: Path, draft: Path, samples: np.ndarray, rate: Any) -> None:
    import sigmf

    recording = sigmf.fromarray(samples)
    recording.sample_rate = rate
    recording.tofile(draft)
    if path.suffix == ".sigmf-meta":
        draft.with_suffix(".sigmf-data").replace(path.with_suffix(".sigmf-data"))


def as_recording(name: str, value: Any) -> Recording:
    """From a file, an array or a `Recording`."""
    if isinstance(value, str | os.PathLike):
        return read(value)
    return Recording(as_samples(name, value), getattr(value, "sample_rate", None))
