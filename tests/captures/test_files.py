import io
import json
import tarfile

import h5py
import numpy as np
import pytest
import scipy.io
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from keras_noma_papr import captures
from tests.signals import as_iq, gaussian

SAMPLES = np.array([0.5 - 0.25j, -1.5 + 2e-5j, 3 + 4j])
CLEAN = "I,Q\n0.5,-0.25\n-1.5,2e-05\n3,4\n"
ROWS = CLEAN.removeprefix("I,Q\n")


def read_text(folder, text, **options):
    (folder / "capture.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return captures.read(folder / "capture.csv", **options).samples


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        ROWS,
        CLEAN + "# 7,8\n",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\n") + ",,,\n\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("-", "\u2212"),
        "# " + CLEAN.replace(",", "  "),
        "InputZoom,TRUE\nXDelta,1.0E-9\nY\n" + ROWS,
        ("Span: 1,5 µs\n\nI (V),Q (V)\nV,V\n" + ROWS).encode("cp1252"),
        "Time,Imag,Real\n0,-0.25,0.5\n1,2e-05,-1.5\n2,4,3\n",
        'I,Q\n"0,5","-0,25"\n"-1,5",2E-05\n3,4\n',
        "0,1\n" + ROWS,
        "0.5-0.25i\n-1.5+2e-05i\n3+4i\n",
    ],
)
def test_csv_as_it_is_really_saved(tmp_path, text):
    np.testing.assert_array_equal(read_text(tmp_path, text), SAMPLES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN + "Total,7\n", "line 5"),
        ("I,Q\nn/a,1\n" + ROWS, "line 2"),
        (ROWS + "1,\n", "line 4"),
        (CLEAN + "nan,1\n", "NaN .* index 3"),
        ("I,Q\n0,5,0,25\n", "line 2"),
        ('I,Q\n"1,234",5\n', "digit grouping"),
        ("Magnitude,Phase\n" + ROWS, "not known as I and Q"),
        ("1,2,3\n4,5,6\n", "3 columns"),
        ("I_in,Q_in,I_out,Q_out\n1,2,3,4\n", "several I and Q"),
        ("1\n2\n3\n", "complex"),
        ("I,Q\n#N/A,#N/A\n" + ROWS, "line 2"),
        ("0.9,\n" + ROWS, "line 1"),
        ("0,1\n5,-3\n2,7\n", "pandas"),
        ("0,0.1\n1e-8,-0.3\n2e-8,0.5\n3e-8,0.2\n", "one real signal"),
    ],
)
def test_csv_that_cannot_be_trusted_names_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"capture.csv: .*{cause}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize("select", [("I_out", "Q_out"), (2, 3)])
def test_csv_columns_can_be_selected(tmp_path, select):
    text = "I_in,Q_in,I_out,Q_out\n1,2,3,4\n5,6,7,8\n"
    assert read_text(tmp_path, text, select=select).tolist() == [3 + 4j, 7 + 8j]


@given(st.integers(1, 2500), st.sampled_from(",;\t "), st.sampled_from(["", "I{}Q"]))
def test_csv_from_numpy_round_trips(tmp_path_factory, size, separator, header):
    path, x = tmp_path_factory.mktemp("csv") / "x.csv", gaussian(size + 2)
    np.savetxt(path, as_iq(x), delimiter=separator, header=header.format(separator))
    np.testing.assert_array_equal(captures.read(path).samples, x)


@pytest.mark.parametrize("array", [SAMPLES, SAMPLES[None], as_iq(SAMPLES), as_iq(SAMPLES).T])
def test_npy_and_mat(tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    scipy.io.savemat(tmp_path / "x.mat", {"waveform": array, "Fs": 2e6, "note": "bench 2"})
    for name in ("x.npy", "x.mat"):
        np.testing.assert_allclose(captures.read(tmp_path / name).samples, SAMPLES)
    assert captures.read(tmp_path / "x.mat").sample_rate == 2e6


def test_mat_with_several_signals_needs_a_name(tmp_path):
    scipy.io.savemat(tmp_path / "x.mat", {"x": SAMPLES, "y": 2 * SAMPLES})
    with pytest.raises(ValueError, match=r"\['x', 'y'\].*`select`"):
        captures.read(tmp_path / "x.mat")
    np.testing.assert_array_equal(captures.read(tmp_path / "x.mat", "y").samples, 2 * SAMPLES)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "x.npy", np.array([{}], object))
    with pytest.raises(ValueError, match="Python objects"):
        captures.read(tmp_path / "x.npy")


@pytest.mark.parametrize("name", ["x.sigmf", "x.sigmf-meta", "x.mat", "v1.2.sigmf-meta"])
def test_written_waveforms_open_in_their_own_library(tmp_path, name):
    path, x = tmp_path / name, gaussian(100)
    captures.write(path, gaussian(7, seed=1), 1e6)
    captures.write(path, x, 30.72e6)
    if name == "x.mat":
        np.testing.assert_array_equal(scipy.io.loadmat(path)["samples"], x[:, None])
    else:
        sigmf.fromfile(path).validate()
    recording = captures.read(path)
    np.testing.assert_array_equal(recording.samples, x)
    assert recording.sample_rate == 30.72e6


@pytest.mark.parametrize("name", ["x.sigmf", "x.mat", "x.npy"])
@pytest.mark.parametrize("content", [b"", b"not a recording" * 20])
def test_damaged_files_are_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        captures.read(tmp_path / name)


def test_a_huge_file_is_refused_at_once(tmp_path):
    with (tmp_path / "x.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(ValueError, match="1 GiB"):
        captures.read(tmp_path / "x.csv")


@pytest.mark.parametrize(
    ("setting", "rate"),
    [
        ("XDelta,1e-08", 1e8),
        ("Ch1_Clock[Hz],3.2E+007", 3.2e7),
        ("Sample rate: 30.72 MHz", 30.72e6),
        ("Sampling Rate (MS/s),122.88", 122.88e6),
        *((f"Sample rate,100{unit}", 1e8) for unit in [" MSPS", " MHZ", "M", " Msamples/s"]),
        ("Sample Rate,100000 KHz", 1e8),
        ("Sample Rate,+1.00000000E+08", 1e8),
        ("Sample Interval,10 nsec", 1e8),
        ("Reference Clock,10 MHz\nSample Rate,100 MHz", 1e8),
        ("Sample rate,100 furlongs", None),
        ("Sample interval,4,ns", 2.5e8),
        ("Center frequency,2e9", None),
    ],
)
def test_a_stated_sample_rate_is_kept(tmp_path, setting, rate):
    read_text(tmp_path, f"{setting}\n{CLEAN}")
    assert captures.read(tmp_path / "capture.csv").sample_rate == pytest.approx(rate)


@pytest.mark.parametrize(("line", "text"), [(501, "I,Q"), (1, "0.1x,0.2")])
def test_no_samples_are_taken_for_a_preamble(tmp_path, line, text):
    rows = ["0.5,0.25"] * 3000
    rows[line - 1] = text
    (tmp_path / "capture.csv").write_text("\n".join(rows))
    with pytest.raises(ValueError, match=f"line {line},"):
        captures.read(tmp_path / "capture.csv")


def test_polar_samples_rows_and_separate_files(tmp_path):
    polar = "Format;polar\nCh1_I;Ch1_Q\n2,0;1,5707963\n1,0;0,0\n"
    np.testing.assert_allclose(read_text(tmp_path, polar), [2j, 1], atol=1e-6)
    x = gaussian(5)
    np.savetxt(tmp_path / "rows.txt", as_iq(x).T)
    np.savetxt(tmp_path / "i.txt", x.real)
    np.save(tmp_path / "q.npy", x.imag)
    for path in (tmp_path / "rows.txt", (tmp_path / "i.txt", tmp_path / "q.npy")):
        np.testing.assert_array_equal(captures.read(path).samples, x)


def test_matlab_structs_columns_and_hdf5(tmp_path):
    scipy.io.savemat(
        tmp_path / "x.mat", {"bench": {"x": np.c_[SAMPLES, 2 * SAMPLES], "XDelta": 1e-8}}
    )
    with pytest.raises(ValueError, match=r"bench.x\[1\]"):
        captures.read(tmp_path / "x.mat")
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        file["y"] = (2 * SAMPLES[None]).view([("real", "f8"), ("imag", "f8")])
        file["fs"] = [[1e8]]
    for found in (captures.read(tmp_path / "x.mat", 1), captures.read(tmp_path / "new.mat")):
        assert (found.samples.tolist(), found.sample_rate) == ((2 * SAMPLES).tolist(), 1e8)


@pytest.mark.parametrize("ending", [".csv", ".npy", ".npz", ".cfile"])
def test_a_recording_is_written_and_read_back(tmp_path, ending):
    captures.write(tmp_path / f"x{ending}", captures.Recording(x := gaussian(50), 1e6))
    found = captures.read(tmp_path / f"x{ending}")
    np.testing.assert_array_equal(found.samples.astype("complex64"), x)
    assert found.sample_rate == (1e6 if ending == ".npz" else None)


def test_raw_integers_need_their_type(tmp_path):
    np.array([16384, -8192, 0, 4096], "<i2").tofile(tmp_path / "x.bin")
    assert captures.read(tmp_path / "x.bin", dtype="int16").samples.tolist() == [
        0.5 - 0.25j,
        0.125j,
    ]
    with pytest.raises(ValueError, match="`dtype`"):
        captures.read(tmp_path / "x.bin")


def pack(path, files):
    with tarfile.open(path, "w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def test_an_iq_tar_is_scaled_to_volts(tmp_path):
    settings = {"Samples": 2, "Clock": 3.2e7, "Format": "complex", "DataType": "int16"}
    settings |= {"ScalingFactor": 0.5, "DataFilename": "x.complex.1ch.int16"}
    xml = "<File>" + "".join(f"<{k}>{v}</{k}>" for k, v in settings.items()) + "</File>"
    data = np.array([2, -4, 6, 8], "<i2").tobytes()
    pack(tmp_path / "x.iq.tar", {"x.xml": xml.encode(), settings["DataFilename"]: data})
    found = captures.read(tmp_path / "x.iq.tar")
    assert (found.samples.tolist(), found.sample_rate) == ([1 - 2j, 3 + 4j], 3.2e7)


@pytest.mark.parametrize(
    ("names", "fields", "frequencies", "select", "expected"),
    [
        ("ab", {}, [1e9], "b", [1 + 2j, 3 + 4j, 5 + 6j, 9 + 8j]),
        ("a", {}, [1e9, 2e9], 1, [5 + 6j, 9 + 8j]),
        (
            "a",
            {"core:datatype": "rf32_le", "core:num_channels": 2},
            [1e9],
            (1, 0),
            [2 + 1j, 4 + 3j],
        ),
    ],
    ids=["two recordings", "retuned", "two real channels"],
)
def test_the_parts_of_a_sigmf_file_are_never_joined(
    tmp_path, names, fields, frequencies, select, expected
):
    segments = [
        {"core:sample_start": 2 * n, "core:frequency": f} for n, f in enumerate(frequencies)
    ]
    fields = {"core:datatype": "cf32_le", "core:version": "1.2.0"} | fields
    meta = json.dumps({"global": fields, "captures": segments, "annotations": []}).encode()
    data = np.array(
        [1, 2, 3, 4, 5, 6, 9, 8][: 6 if "core:num_channels" in fields else 8], "<f4"
    ).tobytes()
    pack(
        tmp_path / "x.sigmf",
        {
            f"{n}/{n}.sigmf-{end}": own
            for n in names
            for end, own in (("meta", meta), ("data", data))
        },
    )
    with pytest.raises(ValueError, match=r"its signals are.*`select`"):
        captures.read(tmp_path / "x.sigmf")
    assert captures.read(tmp_path / "x.sigmf", select).samples.tolist()[: len(expected)] == expected
