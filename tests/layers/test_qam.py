import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from keras_noma_papr import QAMDemapper, QAMMapper
from tests.harness import LayerContract
from tests.signals import gaussian, numpy, power, random_bits

ORDERS = [2, 4, 6, 8]


class TestMapper(LayerContract):
    def make(self):
        return QAMMapper(4)

    def example(self):
        return random_bits(6, 24).astype("int32")


class TestDemapper(LayerContract):
    def make(self):
        return QAMDemapper(4, noise_power=0.3)


def constellation(bits_per_symbol):
    labels = np.array(list(itertools.product((0, 1), repeat=bits_per_symbol)))
    return labels, numpy(QAMMapper(bits_per_symbol, as_complex=True)(labels))[:, 0]


def test_64_qam_follows_ts_38_211():
    labels, points = constellation(6)
    s = (1 - 2 * labels).T
    expected = s[0] * (4 - s[2] * (2 - s[4])) + 1j * s[1] * (4 - s[3] * (2 - s[5]))
    np.testing.assert_allclose(points, expected / np.sqrt(42), atol=1e-6)


@pytest.mark.parametrize("bits_per_symbol", ORDERS)
def test_power_is_1_and_signs_are_right_without_a_noise_power(bits_per_symbol):
    labels, points = constellation(bits_per_symbol)
    assert power(points) == pytest.approx(1)
    np.testing.assert_array_equal(numpy(QAMDemapper(bits_per_symbol)(points[:, None])) > 0, labels)


@pytest.mark.parametrize("bits_per_symbol", ORDERS)
def test_logits_equal_the_sum_over_all_points(bits_per_symbol):
    labels, points = constellation(bits_per_symbol)
    y, noise_power = gaussian(3, 5), np.logspace(-3, 1, 5)
    scores = -(np.abs(y[..., None] - points.astype("complex128")) ** 2) / noise_power[:, None]
    expected = [
        logsumexp(scores[..., bit == 1], -1) - logsumexp(scores[..., bit == 0], -1)
        for bit in labels.T
    ]
    logits = numpy(QAMDemapper(bits_per_symbol)(y, noise_power=noise_power))
    np.testing.assert_allclose(logits, np.stack(expected, -1).reshape(3, -1), 1e-4, 1e-3)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64"])
def test_bits_of_any_dtype(dtype):
    bits = random_bits(2, 8)
    np.testing.assert_array_equal(numpy(QAMMapper()(bits.astype(dtype))), numpy(QAMMapper()(bits)))


def test_a_wrong_bit_raises_or_gives_nan():
    bits = np.array([[0, 1], [2, 0]], "float32")
    with pytest.raises(ValueError, match="only 0 and 1"):
        QAMMapper()(bits)
    model = LayerContract.sequential(QAMMapper(), bits)
    try:
        assert np.isnan(model.predict_on_batch(bits)).any(axis=(1, 2)).tolist() == [False, True]
    except ValueError as error:  # PyTorch predicts eagerly
        assert "only 0 and 1" in str(error)


def test_wrong_arguments():
    with pytest.raises(ValueError, match=r"bits_per_symbol=16"):
        QAMMapper(16)
    with pytest.raises(ValueError, match="multiple of bits_per_symbol=4"):
        QAMMapper(4)(random_bits(2, 6))
    with pytest.raises(ValueError, match="not dB"):
        QAMDemapper()(gaussian(2, 2), noise_power=-10)
