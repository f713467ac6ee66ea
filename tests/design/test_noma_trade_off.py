import dataclasses

import numpy as np
import pytest

from keras_noma_papr import BlockFading, ExactMAP, NOMALink, PowerDomain, design, evaluation, plots


@pytest.mark.slow
def test_the_trade_off_follows_the_weights_and_resumes(tmp_path, monkeypatch):
    options = {"steps": 800, "epochs": 1, "num_examples": 100_000, "progress": False}
    link, run = NOMALink(output="messages"), design.RunFolder(tmp_path, {})
    result = design.noma_trade_off(link, (0.3, 0.8), 8, run=run, **options)
    assert result.strong_ser[0] > 4 * result.strong_ser[1]
    assert result.weak_ser[0] < result.weak_ser[1]
    assert result.beaten().size == 0
    worse = dataclasses.replace(
        result, weak_ser=np.where(result.setting == 0.3, 0.7, result.weak_ser)
    )
    assert worse.beaten().tolist() == [0.3]
    assert len(plots.trade_off(result).lines) == 3

    monkeypatch.setattr(NOMALink, "fit", None)
    design.noma_trade_off(link, (0.3, 0.8), 8, run=run, **options).save(tmp_path / "again.json")
    np.testing.assert_array_equal(
        evaluation.load(tmp_path / "again.json").weak_ser, result.weak_ser
    )


@pytest.mark.slow
def test_three_qpsk_users_meet_orthogonal_access():
    link = NOMALink((2, 2, 2), detector=ExactMAP(), snr_db=(20, 20, 20))
    options = {"steps": 50, "batch_size": 200, "num_examples": 150_000, "progress": False}
    result = design.noma_trade_off(link, [(0.2, 0.3, 0.5)], 1, **options)
    assert list(result.scheme) == ["Learned", "Gray superposition", "Orthogonal access"]
    # Equal shares are 64-QAM in turns, in which a message of two bits rarely has both wrong.
    np.testing.assert_allclose(result.user_ser[2], 2 * evaluation.qam_ber(20, 6), rtol=0.08)
    assert "ser_1" in result.table()


@pytest.mark.slow
def test_three_users_in_fading_train_to_tuned_gray_or_better():
    def loss(link):
        return np.mean(2 - evaluation.achievable_rates(link, [35], 200_000).user_rate)

    options = {"snr_db": (35, 25, 15), "fading": BlockFading()}
    gray = NOMALink((2, 2, 2), 1, PowerDomain((0.016, 0.133, 0.851)), **options)
    learned = design.train_noma(NOMALink((2, 2, 2), **options), 1500, 1, verbose=0)
    assert loss(learned) <= loss(gray)
