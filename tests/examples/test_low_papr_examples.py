import keras
import numpy as np
import pytest

from tests.harness import serve, tensorflow_only

pytestmark = [pytest.mark.slow, tensorflow_only]


def test_the_quick_cae_learns_and_its_saved_models_work(run_example, tmp_path):
    table = run_example("cae_ofdm.py")["comparison"]
    assert table["CAE"]["papr_db"] < table["OFDM"]["papr_db"] - 2
    assert table["CAE"]["output_backoff_db"] < table["OFDM"]["output_backoff_db"] - 1
    np.testing.assert_allclose(table.acpr_db, -28.3, atol=0.05)
    link = keras.saving.load_model(tmp_path / "model.keras")
    bits = link.random_bits(200, seed=0).astype("float32")
    for logits in (link.predict_on_batch(bits), *serve(tmp_path / "saved_model", bits)):
        assert np.mean((logits > 0) != bits) < 0.01


@pytest.mark.long
def test_the_paper_example_draws_every_figure(run_example, tmp_path):
    results = run_example("reproduce_low_papr_paper.py")
    assert results["table_2"]["No reduction"]["acpr_db"] == pytest.approx(-26.19, abs=0.15)
    assert sorted(path.name[3] for path in tmp_path.glob("fig*.png")) == list("2456789")


@pytest.mark.long
def test_a_short_precoder_beats_zero_forcing_within_its_limits(run_example):
    losses = run_example("mimo_precoding.py")["power_losses"]
    assert losses["Learned"].power_loss_db < losses["Zero forcing"].power_loss_db - 2
    assert losses["Learned"].acpr_db < -44 and losses["Learned"].evm < 0.082
