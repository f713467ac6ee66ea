import subprocess
import sys
from pathlib import Path

import pytest

from keras_noma_papr import OFDMLink, SalehAmplifier, design, evaluation, presets
from keras_noma_papr.standards import NRCarrier

EXAMPLE = Path(__file__).parents[2] / "examples" / "measured_amplifier.py"


def test_a_classical_link_cannot_be_fine_tuned():
    with pytest.raises(ValueError, match=r"`link\.waveform`"):
        design.fine_tune_for_carrier(OFDMLink(), NRCarrier())


@pytest.mark.slow
@pytest.mark.long
def test_fine_tuning_adapts_a_preset_to_another_amplifier():
    preset, carrier, amplifier = presets.load("qpsk72-acpr45"), NRCarrier(5e6), SalehAmplifier()
    links = {
        "preset": preset.replace(amplifier=amplifier, num_subcarriers=carrier.num_subcarriers),
        "tuned": design.fine_tune_for_carrier(preset, carrier, amplifier, steps=400, verbose=0),
    }
    found = evaluation.compare_streams(links, carrier, duration=0.01, min_errors=300)
    assert found.peak_snr_db[1] < found.peak_snr_db[0] - 1


@pytest.mark.slow
@pytest.mark.long
def test_the_example_gains_from_either_predistorter(tmp_path):
    command = [sys.executable, EXAMPLE, "--quick", "--out", tmp_path]
    assert (
        "SYNTHESISED" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    results = evaluation.load(tmp_path / "results.json")
    assert results["fits"]["generalized"].nmse_db < -45
    rows = {row["predistorter"]: row for row in results["rows"]}
    for model in ("table", "generalized"):
        assert rows[model]["output_db"] > rows["none"]["output_db"] + 4
        assert rows[model]["peak_snr_db"] < rows["none"]["peak_snr_db"] - 4
