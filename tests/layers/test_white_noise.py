import keras
import numpy as np
import pytest
from scipy import stats

from keras_noma_papr import AWGNChannel, BroadcastChannel, OFDMDemodulator
from keras_noma_papr.backend.compilation import compile_function
from keras_noma_papr.ops.noise import to_normal
from tests.harness import LayerContract, serve, tensorflow_only
from tests.signals import numpy, power

SILENCE = np.zeros((500, 240), "complex64")


class TestAWGN(LayerContract):
    def make(self):
        return AWGNChannel(130, oversampling=2, train_snr_db=(120, 130))


class TestBroadcast(LayerContract):
    def make(self):
        return BroadcastChannel((140, 130, 130), 1)


def noisy_model():
    return LayerContract.sequential(AWGNChannel(0, oversampling=1), SILENCE)


@pytest.mark.parametrize("oversampling", [1, 4])
def test_snr_counts_the_occupied_band(oversampling):
    noise = AWGNChannel(10, oversampling=oversampling)(SILENCE)
    assert power(OFDMDemodulator(oversampling)(noise)) == pytest.approx(0.1, rel=0.02)


def test_noise_is_white_circular_and_gaussian():
    noise = numpy(AWGNChannel(0, oversampling=1)(SILENCE)).ravel()
    for part in (noise.real, noise.imag):
        assert stats.kstest(part * 2**0.5, "norm").pvalue > 1e-3
    assert abs(np.mean(noise**2)) < 0.015
    assert abs(np.mean(noise[1:] * noise[:-1].conj())) < 0.015


def test_fresh_on_every_batch_and_repeatable_under_a_seed():
    runs = []
    for _ in range(2):
        keras.utils.set_random_seed(3)
        runs.append(noisy_model().predict(SILENCE, batch_size=250, verbose=0))
    np.testing.assert_array_equal(*runs)
    assert abs(np.mean(runs[0][:250] * runs[0][250:].conj())) < 0.02


@tensorflow_only
def test_fresh_after_export(tmp_path):
    noisy_model().export(tmp_path, verbose=False)
    first, second = serve(tmp_path, SILENCE, SILENCE)
    assert power(first - second) == pytest.approx(2, rel=0.02)


def test_snr_changes_without_recompiling_and_is_saved(tmp_path):
    model = noisy_model()
    model.predict_on_batch(SILENCE)
    model.layers[0].snr_db = 20
    assert power(model.predict_on_batch(SILENCE)) == pytest.approx(0.01, rel=0.02)
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").layers[0].snr_db == 20


def test_each_user_has_independent_noise_at_its_own_snr():
    strong, weak = numpy(BroadcastChannel((10, 0), 1)(SILENCE)).swapaxes(0, 1)
    assert (power(strong), power(weak)) == pytest.approx((0.1, 1), rel=0.02)
    assert abs(np.mean(strong * weak.conj())) < 0.005


def test_training_draws_an_snr_per_example_and_keeps_the_users_apart():
    channel = BroadcastChannel((30, 21), 1, train_snr_db=(0, 10))
    snr_db = -10 * np.log10(np.var(numpy(channel(SILENCE, training=True)), axis=-1))
    np.testing.assert_allclose(np.quantile(snr_db[:, 0], [0.1, 0.5, 0.9]), [1, 5, 9], atol=0.7)
    np.testing.assert_allclose(snr_db[:, 0] - snr_db[:, 1], 9, atol=2)
    assert power(channel(SILENCE)[:, 0]) == pytest.approx(1e-3, rel=0.02)


@pytest.mark.backends
@pytest.mark.parametrize("probability", [0.3, 1e-3, 5.5e-8, 1e-10, 1e-11])
@pytest.mark.parametrize("jit_compile", [False, True])
def test_the_tail_has_the_right_weight(probability, jit_compile):
    """Counts the share of all (integer, fraction) draws that land beyond a threshold."""
    threshold, middle = stats.norm.isf(probability), int(probability * 2**32)
    reach = 3 + middle // 10_000
    integers = np.arange(max(0, middle - reach), middle + reach, dtype="int32")[:, None]
    fractions = ((np.arange(1000) + 0.5) / 1000)[:: 1 if reach < 100 else 1000].astype("float32")

    def draw(signed):
        return to_normal(signed, fractions)

    draw = compile_function(draw) if jit_compile else draw
    for sign, signed in ((1, integers), (-1, -1 - integers)):
        beyond = np.mean(sign * numpy(draw(keras.ops.array(signed))) > threshold, axis=1).sum()
        assert (integers[0, 0] + beyond) / 2**32 == pytest.approx(probability, rel=0.02)


@pytest.mark.backends
def test_a_call_takes_the_noise_power_as_sionna_does():
    channel, x = AWGNChannel(99, oversampling=1), np.zeros((2, 2, 20_000), "complex64")
    assert power(channel(x, 0.1)) == pytest.approx(0.1, rel=0.02)
    for given in ({"no": np.array([1.0, 0.01])}, {"snr_db": np.array([0, 20])}):
        powers = np.var(numpy(channel(x, **given)), axis=-1)
        np.testing.assert_allclose(powers, [[1, 1], [0.01, 0.01]], rtol=0.03)
    users = BroadcastChannel((99, 99), 1)(x[:, 0], np.array([0.01, 1.0]))
    np.testing.assert_allclose(np.var(numpy(users), axis=-1), [[0.01, 1], [0.01, 1]], rtol=0.03)
    assert channel.snr_db == 99
    with pytest.raises(ValueError, match="not dB"):
        channel(x, -10)
    with pytest.raises(ValueError, match="leading axes"):
        channel(x, np.ones(3))
    with pytest.raises(ValueError, match="2 users"):
        BroadcastChannel((9, 9), 1)(x, 0.1)


def test_wrong_arguments():
    with pytest.raises(ValueError, match="oversampling"):
        AWGNChannel(10)(SILENCE)
    with pytest.raises(ValueError, match="train_snr_db"):
        AWGNChannel(10, oversampling=1, train_snr_db=(9, 3))
    with pytest.raises(TypeError, match="one SNR per user"):
        BroadcastChannel(10)
    with pytest.raises(ValueError, match="best channel first"):
        BroadcastChannel((6, 15))
    with pytest.raises(ValueError, match="each of the 2 users"):
        BroadcastChannel((15, 6)).snr_db = (3, 2, 1)
