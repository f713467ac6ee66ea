import keras
import numpy as np
import pytest
from scipy.special import log_softmax

from keras_noma_papr import SICNetDecoder, UserErrorRate, WeightedUserLoss
from tests.signals import gaussian, random_bits

WEIGHTS = (0.2, 0.5, 0.3)


def test_it_is_the_weighted_sum_of_the_mean_cross_entropies():
    generator = np.random.default_rng(0)
    messages, logits = (
        generator.integers(4, size=(5, 7, 3)),
        9 * generator.normal(size=(5, 7, 3, 4)),
    )
    losses = -np.take_along_axis(log_softmax(logits, -1), messages[..., None], -1)[..., 0]
    loss = WeightedUserLoss(WEIGHTS)
    assert float(loss(messages, logits)) == pytest.approx(losses.mean((0, 1)) @ WEIGHTS, 1e-5)
    loss.weights = (1, 0, 0)
    copy = keras.losses.deserialize(keras.losses.serialize(loss))
    assert float(copy(messages, logits)) == pytest.approx(losses[..., 0].mean(), 1e-5)
    for user in range(3):
        expected = np.mean(logits.argmax(-1)[..., user] != messages[..., user])
        assert float(UserErrorRate(user)(messages, logits)) == pytest.approx(expected)


def test_bit_logits_cost_the_sum_over_a_message():
    bits, logits = random_bits(50, 2 * 4), np.random.default_rng(1).normal(size=(50, 2 * 4))
    losses = np.logaddexp(0, logits * (1 - 2 * bits))
    expected = 0.4 * losses[:, :2].mean() + 0.6 * 3 * losses[:, 2:].mean()
    assert float(WeightedUserLoss((0.4, 0.6), (1, 3))(bits, logits)) == pytest.approx(
        expected, 1e-5
    )
    wrong = ((logits > 0) != bits)[:, 2:].reshape(-1, 3)
    assert float(UserErrorRate(1, (1, 3))(bits, logits)) == pytest.approx(wrong.any(1).mean())
    assert float(UserErrorRate(1, (1, 3), "ber")(bits, logits)) == pytest.approx(wrong.mean())


def test_equal_logits_are_a_guess_and_nan_stays_nan():
    messages = np.zeros((3, 2), "int32")
    assert float(UserErrorRate(0)(messages, np.zeros((3, 2, 4)))) == pytest.approx(0.75)
    assert np.isnan(float(UserErrorRate(0)(messages, np.full((3, 2, 4), np.nan))))


@pytest.mark.parametrize("weights", [(0.5, 0.6), (1.5, -0.5), (), (np.nan, 1)])
def test_wrong_weights(weights):
    with pytest.raises(ValueError, match="`weights`"):
        WeightedUserLoss(weights)


def test_wrong_targets():
    logits = SICNetDecoder((1, 2))(gaussian(1, 2, 1))
    with pytest.raises(ValueError, match="each of 2 users"):
        WeightedUserLoss(WEIGHTS)(np.array([[0, 0]]), logits)
    with pytest.raises(ValueError, match="own alphabet"):
        WeightedUserLoss((0.5, 0.5))(np.array([[3, 0]]), logits)
    with pytest.raises(ValueError, match="from 0 to below"):
        WeightedUserLoss((0.5, 0.5))(np.array([[0, 4]]), logits)
    with pytest.raises(ValueError, match="bits_per_user"):
        WeightedUserLoss((0.5, 0.5))(np.zeros((1, 4)), np.zeros((1, 4)))
