import keras
import numpy as np
import pytest

from keras_noma_papr import AdaptiveUserWeights, NOMALink, RandomBits, design


def settle(callback):
    """Users whose error rates fall as their weights rise: `a / w`."""
    weights, scales = np.full(3, 1 / 3), np.array([0.001, 0.004, 0.005])
    for _ in range(60):
        weights = callback.updated(weights, scales / weights)
    return scales / weights


def test_each_rule_settles_where_it_should():
    np.testing.assert_allclose(settle(AdaptiveUserWeights(fairness="max_min")), 0.01, 1e-4)
    margins = settle(AdaptiveUserWeights((0.01, 0.02, 0.05))) / (0.01, 0.02, 0.05)
    np.testing.assert_allclose(margins, 0.4, 1e-4)
    assert settle(AdaptiveUserWeights((0.01, None, None)))[0] == pytest.approx(0.0095, 1e-3)
    proportional = AdaptiveUserWeights(fairness="proportional", step=1)
    np.testing.assert_allclose(proportional.updated((0.5, 0.5), (0.01, 0.03)), (0.75, 0.25))


@pytest.mark.slow
def test_a_design_meets_the_strong_users_target_over_its_range():
    options = {"steps": 1500, "batch_size": 1000, "num_examples": 200_000, "verbose": 0}
    _, report = design.noma_to_specification((2, 2), 1, [(15, 17), 6], (0.01, None), **options)
    assert 0.006 < report.error_rate[0] < 0.012
    assert report.is_met == (report.error_rate[0] <= 0.01)
    assert report.error_rate[1] < 0.22  # Gray superposition gives the weak user about 0.19


def test_it_reports_targets_that_cannot_be_met(capsys):
    link, callback = NOMALink(), AdaptiveUserWeights((1e-3, 1e-3))
    link.fit(RandomBits(link, 200, 25), callbacks=[callback], verbose=0)
    assert not callback.is_met
    assert "were not met" in capsys.readouterr().out


def test_wrong_arguments():
    with pytest.raises(ValueError, match="either `targets` or `fairness`"):
        AdaptiveUserWeights()
    callback, model = AdaptiveUserWeights((0.1, 0.1, 0.1)), keras.Sequential()
    model.compile(loss="mse")
    for wrong, message in ((model, "WeightedUserLoss"), (NOMALink(), "each of 2 users")):
        callback.set_model(wrong)
        with pytest.raises(ValueError, match=message):
            callback.on_train_begin()
