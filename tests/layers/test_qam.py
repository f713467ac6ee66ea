import itertools

import keras
import numpy as np
import pytest
from scipy.special import logsumexp

from keras_noma_papr import AWGNChannel, QAMDemapper, QAMMapper, evaluation
from tests.harness import LayerContract
from tests.signals import gaussian, numpy, power, random_bits

ORDERS = [1, 2, 3, 4, 6, 8, 10]


class TestMapper(LayerContract):
    def make(self):
        return QAMMapper(4)

    def example(self):
        return random_bits(6, 24).astype("int32")


class TestDemapper(LayerContract):
    def make(self):
        return QAMDemapper(4, noise_power=0.3)


class TestTrainableMapper(TestMapper):
    def make(self):
        return QAMMapper(3, constellation="trainable")


class TestRotatedDemapper(LayerContract):
    def make(self):
        return QAMDemapper(noise_power=0.3, mapper=QAMMapper(constellation="pi/2-bpsk"))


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


def test_pi_over_2_bpsk_follows_ts_38_211():
    bits, mapper = random_bits(4, 7), QAMMapper(as_complex=True, constellation="pi/2-bpsk")
    turns = 1j ** (np.arange(7) % 2) * (1 + 1j) / np.sqrt(2)
    np.testing.assert_allclose(numpy(mapper(bits)), turns * (1 - 2 * bits), atol=1e-6)
    y = gaussian(4, 7)
    logits = numpy(QAMDemapper(mapper=mapper)(y, 0.5))
    np.testing.assert_allclose(logits, -4 * (y * turns.conj()).real / 0.5, atol=1e-4)


@pytest.mark.parametrize(("bits_per_symbol", "snr_db"), [(1, 4), (3, 3), (3, 12), (10, 30)])
def test_error_rates_match_the_closed_forms(bits_per_symbol, snr_db):
    chain = [QAMMapper(bits_per_symbol), AWGNChannel(0), QAMDemapper(bits_per_symbol)]
    model = keras.Sequential([keras.Input((60,)), *chain])
    result = evaluation.error_rates(model, [snr_db], min_errors=30_000, progress=False)
    assert result.ber[0] == pytest.approx(evaluation.qam_ber(snr_db, bits_per_symbol), rel=0.02)


@pytest.mark.backends
def test_a_trainable_constellation_learns_and_stays_shared(tmp_path):
    mapper, bits = QAMMapper(3, constellation="trainable"), random_bits(20_000, 3)
    chain = [keras.Input((3,)), mapper, AWGNChannel(10)]
    with pytest.raises(ValueError, match="mapper="):
        keras.Sequential([*chain, QAMDemapper(3)])
    model = keras.Sequential([*chain, QAMDemapper(noise_power=0.1, mapper=mapper)])
    model.compile(keras.optimizers.Adam(0.02), keras.losses.BinaryCrossentropy(from_logits=True))
    model.fit(bits, bits, batch_size=500, epochs=2, verbose=0)
    radii = np.linalg.norm(numpy(mapper.points), axis=1)
    assert np.mean(radii**2) == pytest.approx(1) and np.ptp(radii) > 0.05
    model.save(tmp_path / "model.keras")
    first, _, last = keras.saving.load_model(tmp_path / "model.keras").layers
    assert last.mapper is first
    np.testing.assert_array_equal(numpy(first.points), numpy(mapper.points))


def test_the_noise_power_lines_up_with_either_end_or_is_refused():
    y, no = gaussian(3, 5), np.array([0.1, 1, 10], "float32")
    np.testing.assert_allclose(numpy(QAMDemapper()(y, no)), numpy(QAMDemapper()(y, no[:, None])))
    with pytest.raises(ValueError, match="both the first and the last"):
        QAMDemapper()(y[:, :3], no)


def test_wrong_arguments():
    with pytest.raises(ValueError, match=r"bits_per_symbol=16"):
        QAMMapper(16)
    with pytest.raises(ValueError, match="multiple of bits_per_symbol=4"):
        QAMMapper(4)(random_bits(2, 6))
    with pytest.raises(ValueError, match="not dB"):
        QAMDemapper()(gaussian(2, 2), noise_power=-10)
