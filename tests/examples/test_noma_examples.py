import keras
import numpy as np
import pytest

from tests.harness import serve, tensorflow_only

pytestmark = [pytest.mark.slow, tensorflow_only]


def test_the_downlink_example_nears_map_and_resumes(run_example, tmp_path, capsys):
    results = run_example("noma_downlink.py")
    rates = results["error_rates"]
    np.testing.assert_allclose(rates["SICNet"], rates["Exact MAP"], rtol=0.1)
    assert np.mean(rates["SICNet"]) < 0.09
    assert serve(tmp_path / "saved_model", np.zeros((3, 2), "int32"))[0].shape == (3, 2, 4)
    assert run_example("noma_downlink.py")["codebook"] == results["codebook"]
    assert "Resuming" in capsys.readouterr().out


def test_the_paper_example_trades_the_users_by_weight(run_example, tmp_path):
    low, high = np.array(run_example("reproduce_noma_paper.py")["fig3"]["error_rates"])
    assert high[0] < low[0]
    assert high[1] > low[1]
    assert (tmp_path / "fig4.png").exists()


@pytest.mark.long
def test_the_joint_example_meets_its_acpr(run_example, tmp_path):
    verdict = run_example("noma_ofdm.py")["verdict"]
    assert verdict.acpr_db < -44.7
    assert verdict.is_met
    link = keras.saving.load_model(tmp_path / "model.keras")
    assert link.input_backoff_db == pytest.approx(verdict.input_backoff_db)


def test_in_the_outage_example_noma_has_the_larger_region(run_example):
    regions = run_example("noma_outage.py")["regions"]
    assert regions["NOMA"].time_needed((4, 2)) < regions["OMA"].time_needed((4, 2)) - 0.05
