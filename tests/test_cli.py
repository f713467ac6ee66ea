import json
import sys

import keras
import numpy as np
import pytest

import keras_noma_papr as knp
import keras_noma_papr_cli
from keras_noma_papr import captures, evaluation
from tests.harness import serve, tensorflow_only

CARRIER = knp.standards.NRCarrier(5e6, 30e3)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["knp", *line.split()])
        keras_noma_papr_cli.main()
        return capsys.readouterr().out

    return run


def test_from_a_capture_to_a_predistorted_signal_that_passes(command):
    link = knp.OFDMLink(num_subcarriers=CARRIER.num_subcarriers)
    x, rate = 0.15 * evaluation.stream(link, CARRIER, 0.001).samples, CARRIER.sample_rate
    device = knp.SalehAmplifier()
    captures.write("in.csv", x)
    captures.write("out.mat", 7 * np.roll(captures.apply(device, x).samples, 5), rate)
    assert json.loads(command("fit in.csv out.mat --json"))["report"]["nmse_db"] < -45
    command("predistort runs/fit/amplifier.json in.csv --papr-db 9 --bandwidth 3.96e6")
    sent = captures.read("runs/predistort/predistorted.sigmf")
    captures.write("again.npz", captures.apply(device, sent))

    options = "--carrier 5e6 30e3 --reference in.csv"
    assert "FAIL" in command(f"measure out.mat {options}")
    command(f"measure again.npz {options} --out after")
    result = evaluation.load("after/results.json")
    assert result["conformance"].worst_aclr_db > 50
    assert result["papr"].at(1e-4) == pytest.approx(9, abs=0.3)
    assert 0.003 < result["evm"] < 0.03


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("measure missing.csv", "missing.csv"),
        ("measure x.npy", "--sample-rate"),
        ("measure x.npy --sample-rate fast", "--sample-rate"),
        ("compare --amplifier valve", "--amplifier"),
        ("compare --acpr-db 45", "--acpr-db"),
        ("predistort rapp:3 x.npy --sample-rate 1e6 --papr-db 7", "--bandwidth"),
    ],
)
def test_an_error_is_one_line_and_a_status(command, capsys, line, cause):
    np.save("x.npy", np.exp(1j * np.arange(5000)))
    with pytest.raises(SystemExit) as stopped:
        command(line)
    printed = capsys.readouterr()
    assert stopped.value.code and not printed.out
    assert printed.err.count("\n") == 1 and cause in printed.err


@pytest.mark.slow
@tensorflow_only
def test_compare_exports_the_best_waveform(command, tmp_path):
    result = json.loads(command("compare --acpr-db -28.24 --quick --json --out ."))
    table = evaluation.load("results.json")["comparison"]
    assert result["exported"] == "qpsk72-acpr28"
    assert table["OFDM"]["peak_snr_db"] == pytest.approx(15.6, abs=0.15)
    link = keras.saving.load_model("model.keras")
    bits = link.random_bits(8, seed=0).astype("float32")
    [samples] = serve(tmp_path / "transmitter", bits)
    [logits] = serve(tmp_path / "receiver", np.array(link.amplify(samples)))
    np.testing.assert_array_equal(logits > 0, bits)


@pytest.mark.slow
@pytest.mark.long
@tensorflow_only
def test_design_beats_dft_spreading_at_its_rate(command):
    command("design --rate 1 --quick --subcarriers 24 --out .")
    table = evaluation.load("results.json")["comparison"]
    assert table["Learned"]["peak_snr_db"] < table["DFT-spread"]["peak_snr_db"] - 2
