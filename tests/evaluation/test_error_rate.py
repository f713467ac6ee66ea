import tracemalloc

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erfc

import keras_noma_papr as knp
from keras_noma_papr import AWGNChannel, DFTSpread, OFDMLink, QAMDemapper, QAMMapper, evaluation
from keras_noma_papr.evaluation.counting import ErrorCounter, count_errors
from keras_noma_papr.transmitters.records import BitLayout


def error_rates(*args, **options):
    return evaluation.error_rates(*args, progress=False, **options)


def perfect(bits, snr_db):
    return bits


def q(x):
    return erfc(x / np.sqrt(2)) / 2


def test_closed_form_matches_the_textbook():
    d = np.sqrt(10**1.2 / 5)
    assert evaluation.qam_ber(12, 4) == pytest.approx((3 * q(d) + 2 * q(3 * d) - q(5 * d)) / 4)
    assert evaluation.qam_ber(7, 2) == pytest.approx(q(np.sqrt(10**0.7)))


@pytest.mark.parametrize(("bits_per_symbol", "snr_db"), [(2, 8), (4, 14), (6, 20), (8, 26)])
def test_linear_link_matches_qam_in_white_noise(bits_per_symbol, snr_db):
    link = OFDMLink(bits_per_symbol=bits_per_symbol, input_backoff_db=30)
    result = error_rates(link, [snr_db + 24, snr_db + 30], 4000, confidence=0.999)
    expected = evaluation.qam_ber([snr_db - 6, snr_db], bits_per_symbol)
    assert np.all((result.ber_interval[:, 0] < expected) & (expected < result.ber_interval[:, 1]))
    side = 2 ** (bits_per_symbol // 2)
    per_axis = 2 * (1 - 1 / side) * q(np.sqrt(3 * 10 ** (snr_db / 10) / (side**2 - 1)))
    assert result.ser[1] == pytest.approx(1 - (1 - per_axis) ** 2, rel=0.06)


def test_own_model():
    channel = AWGNChannel(3, oversampling=1)
    model = keras.Sequential([keras.Input((64,)), QAMMapper(4), channel, QAMDemapper(4)])
    result = error_rates(model, 12, min_errors=20_000, bits_per_symbol=4)
    assert result.ber[0] == pytest.approx(evaluation.qam_ber(12, 4), rel=0.03)
    assert channel.snr_db == 3


def test_repeatable_and_leaves_the_link_as_it_was():
    link = OFDMLink(DFTSpread(0.3), 8)
    weights = link.get_weights()
    first, again, other = (error_rates(link, [8, 9], 999, seed=seed) for seed in (1, 1, 2))
    assert first.to_dict() == again.to_dict() != other.to_dict()
    assert first.needs == ("noise_power",)
    for before, after in zip(weights, link.get_weights(), strict=True):
        np.testing.assert_array_equal(before, after)


def test_counts_exactly_the_examples_asked_for():
    result = error_rates(lambda bits, snr_db: 1 - bits, 0, 1001, num_bits=6, batch_size=100)
    assert (result.num_examples[0], result.bit_errors[0], result.ber[0]) == (1001, 6006, 1)


def test_each_point_stops_when_every_user_has_enough_errors():
    def link(bits, snr_db):
        wrong = np.zeros(bits.shape)
        wrong[:, 0], wrong[: int(snr_db), -1] = 1, 1
        return np.abs(bits - wrong)

    options = {"num_bits": (2, 4), "batch_size": 50, "min_errors": 100, "max_examples": 700}
    result = error_rates(link, [50, 10, 0], **options)
    assert result.num_examples.tolist() == [100, 500, 700]
    np.testing.assert_allclose(result.user_ber, [[0.5, 0.25], [0.5, 0.05], [0.5, 0]])


def test_no_errors_is_an_upper_bound():
    result = error_rates(perfect, 0, 3000, num_bits=10)
    np.testing.assert_allclose(result.ber_interval, [[0, 1 - 0.05 ** (1 / 3000)]])
    assert "< 1.0e-03" in str(result)


@pytest.mark.parametrize("burst", [1, 20])
def test_intervals_cover_95_percent_even_when_errors_come_in_bursts(burst):
    counter, generator = ErrorCounter(BitLayout((40,), (1,)), 400), np.random.default_rng(0)
    for point in range(400):
        errors = burst * generator.binomial(40 // burst, 0.02, 1000)
        counter.add(point, np.array([[errors], [errors]]))
    low, high = counter.intervals(0.95)[:, 0, 0].T
    assert 0.92 < np.mean((low < 0.02) & (high > 0.02)) < 0.99


@pytest.mark.parametrize("num_examples", [30, 100, 1000])
@pytest.mark.parametrize("snr_db", [10, 20, 30])
def test_intervals_cover_95_percent_in_block_fading(num_examples, snr_db):
    snr, generator, is_covered = 10 ** (snr_db / 10), np.random.default_rng(0), []
    rayleigh_qpsk = (1 - np.sqrt(snr / (2 + snr))) / 2
    for _ in range(500):
        counter, gains = (
            ErrorCounter(BitLayout((144,), (1,)), 1),
            generator.exponential(size=num_examples),
        )
        errors = generator.binomial(144, erfc(np.sqrt(snr * gains / 2)) / 2)
        counter.add(0, np.array([[errors], [errors]]))
        low, high = counter.intervals(0.95)[0, 0, 0]
        is_covered.append(low <= rayleigh_qpsk <= high)
    assert np.mean(is_covered) > 0.93  # 95%, less two standard errors


def test_snr_for_ber_takes_a_limit_on_the_examples():
    link = OFDMLink(input_backoff_db=30)
    for limit in ({"max_examples": 3000}, {"num_examples": 3000}):
        snr_db = evaluation.snr_for_ber(link, 1e-2, progress=False, **limit)
        assert snr_db - 30 == pytest.approx(7.33, abs=0.1)
    with pytest.raises(ValueError, match="max_examples=3"):
        evaluation.snr_for_ber(link, 1e-3, max_examples=3)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 10)), min_size=1, max_size=3))
def test_counts_match_numpy(users):
    layout = BitLayout(tuple(n * m for n, m in users), tuple(m for _, m in users))
    wrong = np.random.default_rng(0).random((30, layout.num_bits)) < 0.3
    counter = ErrorCounter(layout, 1)
    logits = keras.ops.array(wrong - 0.5, "float32")
    counter.add(0, keras.ops.convert_to_numpy(count_errors(layout, np.zeros(wrong.shape), logits)))
    parts = np.split(wrong, np.cumsum(layout.bits_per_user)[:-1], axis=1)
    symbols = [part.reshape(30, *user).any(axis=2) for part, user in zip(parts, users, strict=True)]
    expected = [[np.hstack(kind).mean(), *map(np.mean, kind)] for kind in (parts, symbols)]
    np.testing.assert_allclose(counter.rates()[0, :2], expected)


def test_memory_does_not_grow_with_the_examples():
    peaks = []
    for num_examples in (2000, 2000, 200_000):  # the first also imports SciPy
        tracemalloc.start()
        error_rates(perfect, 0, num_examples, num_bits=144)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize(
    ("link", "options", "message"),
    [
        (perfect, {"num_bits": None}, "`num_bits`"),
        (perfect, {"snr_db": []}, "`snr_db`"),
        (perfect, {"snr_db": [1, np.nan]}, "`snr_db`"),
        (perfect, {"num_examples": 0}, "`num_examples`"),
        (perfect, {"bits_per_symbol": 3}, "a divisor"),
        (lambda bits, snr_db: bits[:, :1], {}, "one logit per bit"),
        (lambda bits, snr_db: bits * np.nan, {}, "NaN"),
        (keras.Sequential([keras.layers.ReLU()]), {}, "one AWGNChannel"),
        ("link", {}, "`link`"),
    ],
)
def test_wrong_arguments(link, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        error_rates(link, **{"snr_db": 0, "num_bits": 4, **options})


def test_a_model_of_ones_own_gives_symbol_errors_and_may_end_in_a_sigmoid():
    layers = [
        knp.QAMMapper(4),
        knp.AWGNChannel(0),
        knp.QAMDemapper(4),
        keras.layers.Activation("sigmoid"),
    ]
    result = error_rates(keras.Sequential([keras.Input((64,)), *layers]), [10], 5000)
    per_axis = 0.75 * erfc(1)  # of 4-PAM, with 10 dB for 16-QAM
    assert result.ser[0] == pytest.approx(1 - (1 - per_axis) ** 2, rel=0.03)
    assert result.ber[0] == pytest.approx(evaluation.qam_ber(10, 4), rel=0.03)


def test_a_channel_that_is_given_its_noise_cannot_be_swept():
    bits = keras.Input((8,))
    noisy = knp.AWGNChannel(0)(knp.QAMMapper()(bits), no=0.25)
    with pytest.raises(ValueError, match="pass a function"):
        error_rates(keras.Model(bits, knp.QAMDemapper()(noisy)), [10], 10)


def test_the_snr_for_a_block_error_rate_matches_the_closed_form():
    link = OFDMLink(None, 12, amplifier=knp.LinearAmplifier(), input_backoff_db=0)
    snr_db = evaluation.snr_for_bler(link, 0.1, min_errors=3000, progress=False)
    assert 1 - (1 - q(10 ** (snr_db / 20))) ** 24 == pytest.approx(0.1, rel=0.06)


def test_the_snr_for_a_rate_is_infinite_beyond_the_constellation():
    assert evaluation.snr_for_rate(OFDMLink(None, 12), 2.1, num_examples=50) == np.inf


def test_the_snr_for_a_rate_is_found_below_where_overconfident_logits_fail():
    link = OFDMLink(knp.LearnedWaveform(4, 1, 4, 1), 12, bits_per_symbol=4, input_backoff_db=-3)
    assert evaluation.achievable_rates(link, [70], 4000).user_rate[0, 0] < 2
    snr_db = evaluation.snr_for_rate(link, 2, num_examples=4000)
    assert evaluation.achievable_rates(link, [snr_db], 4000).user_rate[0, 0] == pytest.approx(
        2, abs=0.01
    )
