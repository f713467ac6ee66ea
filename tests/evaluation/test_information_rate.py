import numpy as np
import pytest

from keras_noma_papr import ExactMAP, NOMALink, OrthogonalAccess, evaluation


def test_rates_of_binary_users_equal_the_integral():
    link = NOMALink((1, 1), 1, OrthogonalAccess(), ExactMAP(), snr_db=(5, -2))
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    snr = 10 ** (np.array([[5], [-2]]) / 10)
    loss = np.logaddexp(0, -2 * snr - 2 * np.sqrt(snr) * nodes) @ weights / weights.sum()
    rates = evaluation.achievable_rates(link, [5]).user_rate[0]
    np.testing.assert_allclose(rates, 1 - loss / np.log(2), atol=0.006)


def test_capacity_at_equal_snrs_sums_to_shannons():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], size=5)
    np.testing.assert_allclose(evaluation.broadcast_capacity([10] * 3, shares).sum(1), np.log2(11))
    assert evaluation.broadcast_capacity((20, 0), (0, 1)).tolist() == [0, 1]
    with pytest.raises(ValueError, match="best channel first"):
        evaluation.broadcast_capacity((0, 20), (0.5, 0.5))
