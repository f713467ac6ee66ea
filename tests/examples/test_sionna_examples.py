import numpy as np
import pytest

from tests.harness import tensorflow_only

pytestmark = [pytest.mark.slow, tensorflow_only]


def test_back_off_buys_acpr_and_block_errors_have_a_best_one(run_example):
    results = run_example("sionna_5g_link.py")
    assert np.all(np.diff(results["acpr_db"]) < -3)
    overdriven, *between, wasteful = results["bler"]
    assert min(between) < 0.1 < min(overdriven, wasteful)


@pytest.mark.long
def test_the_waveform_learns_to_need_less_back_off_over_tdl(run_example):
    results = run_example("waveform_over_tdl.py")
    learned, spread = results["spectra"]["Learned"], results["spectra"]["DFT-spread"]
    assert learned.acpr_db == pytest.approx(-40, abs=0.5)
    assert learned.output_backoff_db < spread.output_backoff_db - 1
    errors = results["error_rates"]["Learned"]
    assert "pilots" in errors.needs
    assert errors.ber[-1] < 0.01


@pytest.mark.slow
def test_the_slot_preset_has_a_net_gain_on_another_carrier(run_example, tmp_path):
    table = run_example("net_gain.py", "--aclr-db", "45")["net_gain"]
    assert table.net_gain_db[0] == 0 and table.net_gain_db[1] > 3
    assert table.net_gain_db[1] == pytest.approx(table.power_gain_db[1] - table.snr_loss_db[1])
    assert "no standard EVM" in repr(table) and (tmp_path / "net_gain.png").exists()
