import dataclasses

import numpy as np
import pytest

from keras_noma_papr import NOMALink, design, evaluation, plots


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
