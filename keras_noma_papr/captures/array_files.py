"""Finds the arrays in the files of NumPy and MATLAB."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from keras_noma_papr.captures.selection import Selection, pick, stated_rate
from keras_noma_papr.evaluation.recording import Recording

# A second at 100 MHz, and some hundred times what a fit needs.
MAX_BYTES = 2**30


def check_size(num_bytes: int) -> None:
    if num_bytes > MAX_BYTES:
        raise ValueError("it holds more than 1 GiB. Save a shorter part.")


def read_npy(path: Path, select: Selection) -> Recording:
    return pick({"array": Recording(np.lib.format.open_memmap(path, "r"))}, select)


def read_npz(path: Path, select: Selection) -> Recording:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
    with np.load(path, allow_pickle=False) as arrays:
        return _among(dict(arrays), select)


def read_mat(path: Path, select: Selection) -> Recording:
    import h5py
    from scipy.io.matlab import MatReadError, loadmat

    if h5py.is_hdf5(path):  # MATLAB's v7.3
        with h5py.File(path) as file:
            return _among(dict(_datasets(file)), select)
    try:
        return _among(dict(_fields(loadmat(path, simplify_cells=True))), select)
    except (MatReadError, OSError, IndexError) as error:
        raise ValueError(f"it is not a whole MATLAB file ({error}).") from error


def _fields(struct: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{path}{name}.")
        elif isinstance(value, list):  # an array of structs
            yield from _fields({f"{name}({n})": own for n, own in enumerate(value, 1)}, path)
        elif not name.startswith("__"):
            yield path + name, np.asarray(value)


def _datasets(file: Any) -> Iterator[tuple[str, np.ndarray]]:
    names: list[str] = []
    file.visit(names.append)
    found = {name: file[name] for name in names if not name.startswith("#")}
    found = {name: own for name, own in found.items() if hasattr(own, "dtype") and not own.external}
    check_size(sum(own.nbytes for own in found.values()))
    for name, own in found.items():
        if own.attrs.get("MATLAB_class") != b"char":
            array = own[()]
            is_complex = array.dtype.names == ("real", "imag")
            yield (
                name.replace("/", "."),
                array["real"] + 1j * array["imag"] if is_complex else array,
            )


def _among(variables: Mapping[str, np.ndarray], select: Selection) -> Recording:
    numeric = {name: own for name, own in variables.items() if own.dtype.kind in "iufc"}
    rates: dict[str, float] = {}  # by the struct that states each
    for name, own in numeric.items():
        struct, _, field = name.rpartition(".")
        if own.size == 1 and (rate := stated_rate(field, float(own.real.item()))):
            rates.setdefault(struct, rate)
    only = next(iter(rates.values())) if len(rates) == 1 else rates.get("")
    signals = {
        name: Recording(own, rates.get(name.rpartition(".")[0], only))
        for name, own in numeric.items()
        if own.size > 2
    }
    return pick(signals, select)
