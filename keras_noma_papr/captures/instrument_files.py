"""Finds the samples in the files of radios and analysers."""

import itertools
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from keras_noma_papr.captures.array_files import check_size
from keras_noma_papr.captures.selection import Selection, pick
from keras_noma_papr.evaluation.recording import Recording

# The type of I and of Q that each ending of a raw file stands for.
RAW_TYPES = {
    **dict.fromkeys([".cfile", ".cf32", ".fc32"], "<f4"),
    **dict.fromkeys([".cf64", ".fc64"], "<f8"),
    **dict.fromkeys([".cs16", ".sc16", ".ci16"], "<i2"),
    **dict.fromkeys([".cs8", ".sc8"], "i1"),
    ".cu8": "u1",
}


def read_raw(path: Path, dtype: Any) -> Recording:
    """I and Q in turn. Integers are scaled to a full scale of 1, as SigMF does."""
    dtype = np.dtype(dtype)
    size = dtype.itemsize * (1 if dtype.kind == "c" else 2)
    if dtype.kind not in "iufc" or path.stat().st_size % size:
        raise ValueError(f"it is not a whole number of I/Q samples of the `dtype` {dtype}.")
    values = np.fromfile(path, dtype)
    if dtype.kind in "iu":
        values = values / 2.0 ** (8 * dtype.itemsize - 1) - (dtype.kind == "u")
    return Recording(values if dtype.kind == "c" else values.reshape(-1, 2) @ [1, 1j])


def read_iq_tar(path: Path, select: Selection) -> Recording:
    """Rohde & Schwarz's archive: a description in XML, and the channels' samples in turn."""
    with tarfile.open(path, "r:") as archive:
        members = {Path(own.name).name: own for own in archive if own.isfile()}

        def content(name: str) -> bytes:
            return archive.extractfile(members[name]).read()  # type: ignore[union-attr]

        described = [name for name in members if name.endswith(".xml")]
        root = ElementTree.fromstring(content(described[0] if described else "the XML file"))
        setting = {own.tag: (own.text or "").strip() for own in root}
        dtype = np.dtype(setting["DataType"]).newbyteorder("<")
        values = np.frombuffer(content(setting["DataFilename"]), dtype).astype(float)
    values = values.reshape(int(setting["Samples"]), int(setting.get("NumberOfChannels", 1)), -1)
    if setting["Format"] == "polar":
        samples = values[..., 0] * np.exp(1j * values[..., 1])
    else:
        samples = values @ [1, 1j] if setting["Format"] == "complex" else values[..., 0]
    samples = samples * float(setting.get("ScalingFactor", 1))
    channels = {
        f"channel {n}": Recording(x, float(setting["Clock"])) for n, x in enumerate(samples.T)
    }
    return pick(channels, select, pairs_are_iq=False)


def read_sigmf(path: Path, select: Selection) -> Recording:
    """A recording, an archive or a collection, or a format that the `sigmf` package converts."""
    import sigmf

    try:
        with tempfile.TemporaryDirectory() as folder:
            parts = [_parts(name, own) for name, own in _recordings(path, Path(folder)).items()]
    except (sigmf.error.SigMFError, OSError, KeyError) as error:
        raise ValueError(f"it is not a whole SigMF recording ({error!r}).") from error
    signals = {name: own for part in parts for name, own in part.items()}
    return pick(signals, select, pairs_are_iq=path.suffix.lower() == ".wav")


def _recordings(path: Path, folder: Path) -> dict[str, Any]:
    import sigmf

    # The package itself would read only one of an archive's recordings.
    if path.name.lower().endswith(".sigmf.zip"):
        with zipfile.ZipFile(path) as packed:
            check_size(sum(member.file_size for member in packed.infolist()))
            packed.extractall(folder)
    elif ".sigmf" in [own.lower() for own in path.suffixes[-2:]]:
        with tarfile.open(path) as archive:
            check_size(sum(member.size for member in archive))
            archive.extractall(folder, filter="data")
    elif isinstance(found := sigmf.fromfile(path, skip_checksum=True), sigmf.SigMFCollection):
        return {name: found.get_SigMFFile(stream_name=name) for name in found.get_stream_names()}
    else:
        check_size(found.sample_count * found.get_sample_size() * found.num_channels)
        return {path.stem: sigmf.fromfile(path)}
    return {own.stem: sigmf.fromfile(own) for own in sorted(folder.rglob("*.sigmf-meta"))}


def _parts(name: str, recording: Any) -> dict[str, Recording]:
    """A recording is cut where it was retuned, or where samples were lost."""
    rate = recording.get_global_field("core:sample_rate")
    captures = recording.get_captures()
    if len(captures) < 2:
        return {name: Recording(recording.read_samples(), rate)}

    def state(index: int) -> tuple[Any, int]:
        own = captures[index]
        start = own["core:sample_start"]
        return own.get("core:frequency"), own.get("core:global_index", start) - start

    runs = [(key[0], list(own)) for key, own in itertools.groupby(range(len(captures)), state)]
    return {
        f"{name}, part {n}" + (f" at {frequency:.9g} Hz" if frequency else ""): Recording(
            np.concatenate([recording.read_samples_in_capture(index) for index in indices]), rate
        )
        for n, (frequency, indices) in enumerate(runs)
    }
