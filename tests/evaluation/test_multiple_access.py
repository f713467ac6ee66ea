"""Against the closed forms for Rayleigh fading, and against plain simulation."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import exp1

import keras_noma_papr as knp
from keras_noma_papr import evaluation, plots
from keras_noma_papr.evaluation import GaussianNOMA, GaussianOMA

SHARES = {2: (0.2, 0.8), 3: (0.05, 0.2, 0.75), 4: (0.02, 0.06, 0.2, 0.72)}
SNR_DB = np.array([5.0, 20.0, 40.0])


def rayleigh_capacity(snr):
    return np.exp(1 / snr) * exp1(1 / snr) / np.log(2)


def least_snrs(shares, rates):
    """Each user needs the highest of the thresholds of its own and the weaker users' messages."""
    sinr = 2 ** np.array(rates) - 1
    each = sinr / (shares - sinr * (np.cumsum(shares) - shares))
    return np.maximum.accumulate(each[::-1])[::-1]


@pytest.mark.parametrize("num_users", SHARES)
def test_noma_in_rayleigh_fading(num_users):
    shares, gaps_db = np.array(SHARES[num_users]), 4.0 * np.arange(num_users)
    rates = [0.1, *[1.0] * (num_users - 1)]  # the first user is limited by SIC
    result = evaluation.fading_rates(GaussianNOMA(shares), SNR_DB, rates, gaps_db=gaps_db)
    snr = 10 ** (result.snr_db / 10)
    outage = -np.expm1(-least_snrs(shares, rates) / snr)
    np.testing.assert_allclose(result.outage, outage, rtol=2e-3)
    np.testing.assert_allclose(result.throughput, (1 - outage) * rates, atol=1e-3)
    total = rayleigh_capacity(snr * np.cumsum(shares))
    interference = rayleigh_capacity(snr[:, 1:] * np.cumsum(shares)[:-1])
    np.testing.assert_allclose(result.ergodic_rate, total - np.c_[[0] * 3, interference], 1e-4)


@pytest.mark.parametrize("num_users", SHARES)
def test_ordered_users_have_the_diversity_of_their_rank(num_users):
    shares = np.array(SHARES[num_users])
    result = evaluation.fading_rates(GaussianNOMA(shares), SNR_DB, 1, ordered=True)
    one = -np.expm1(-least_snrs(shares, [1] * num_users) / 10 ** (SNR_DB[:, None] / 10))
    for user, p in enumerate(one.T):
        counts = range(num_users - user, num_users + 1)
        expected = sum(math.comb(num_users, k) * p**k * (1 - p) ** (num_users - k) for k in counts)
        np.testing.assert_allclose(result.outage[:, user], expected, rtol=6e-3)


def test_orthogonal_access_in_rayleigh_fading():
    times, energies = np.array([0.5, 0.3, 0.2]), np.array([0.1, 0.3, 0.6])
    result = evaluation.fading_rates(GaussianOMA(times, energies), SNR_DB, 0.5)
    snr = 10 ** (SNR_DB[:, None] / 10) * energies / times
    np.testing.assert_allclose(result.outage, -np.expm1(-(2 ** (0.5 / times) - 1) / snr), 2e-3)
    np.testing.assert_allclose(result.ergodic_rate, times * rayleigh_capacity(snr), 1e-4)
    assert len(plots.fading_rates(result).lines) == 3
    assert len(plots.fading_rates(result, y="throughput", total=True).lines) == 1


def test_a_rate_that_interference_forbids_is_always_out_for_all_who_must_decode_it():
    result = evaluation.fading_rates(GaussianNOMA((0.4, 0.6)), [60], (0.1, 2))
    np.testing.assert_allclose(result.outage, 1)


def test_a_link_in_rician_fading_agrees_with_its_own_simulation(tmp_path):
    link = knp.NOMALink(constellation=knp.PowerDomain(), fading=knp.BlockFading(3))
    result = evaluation.fading_rates(link, [15], (1, 1))
    simulated = evaluation.achievable_rates(link, [15]).user_rate
    np.testing.assert_allclose(result.ergodic_rate, simulated, atol=0.015)
    needed_db = evaluation.snr_for_rate(link.replace(fading=None), (1, 0.01), 100_000)
    noise = np.random.default_rng(0).normal(size=(400_000, 2)) @ [1, 1j] / 2**0.5
    gains_db = 10 * np.log10(abs(3**0.5 + noise) ** 2 / 4)
    assert result.outage[0, 0] == pytest.approx(np.mean(15 + gains_db < needed_db), rel=0.04)
    result.save(tmp_path / "rates.json")
    assert str(evaluation.load(tmp_path / "rates.json")) == str(result)


@given(st.lists(st.floats(0.05, 2), min_size=2, max_size=4), st.floats(0, 10))
def test_superposition_reaches_the_capacity_region_and_holds_time_sharing(rates, gap_db):
    noises, power = 10 ** (gap_db * np.arange(len(rates)) / 10), 0
    for rate, noise in zip(rates, noises, strict=True):
        power += (2**rate - 1) * (power + noise)
    snr_db = 10 * np.log10(power / noises)
    noma = evaluation.rate_region(GaussianNOMA.sweep(len(rates)), snr_db)
    oma = evaluation.rate_region(GaussianOMA.sweep(len(rates)), snr_db)
    assert 1 - 1e-6 <= noma.time_needed(rates) <= oma.time_needed(rates) + 1e-6
    assert len(rates) > 2 or noma.time_needed(rates) < 1.02
    assert oma.time_needed(rates) == pytest.approx(np.sum(rates / np.log2(1 + power / noises)))


def test_a_single_user_link_serves_the_users_in_turn():
    qpsk = knp.OFDMLink(amplifier=knp.LinearAmplifier(), input_backoff_db=0)
    region = evaluation.rate_region([qpsk], (40, 0.19))  # QPSK has 1 bit at 0.19 dB
    np.testing.assert_allclose(region.boundary(), [[2, 0], [0, 1]], atol=0.01)
    found_db = evaluation.snr_for_time_sharing([qpsk], (1, 0.5), (0, 30))
    assert found_db == pytest.approx(30.19, abs=0.08)
    assert len(plots.rate_region({"QPSK": region}).lines) == 1


def test_an_ergodic_region_ends_at_each_users_ergodic_capacity():
    region = evaluation.rate_region(
        [GaussianNOMA((1, 0)), GaussianNOMA((0, 1))], (20, 10), knp.BlockFading()
    )
    np.testing.assert_allclose(
        region.user_rate.max(0), rayleigh_capacity(np.array([100, 10])), 1e-4
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("target_rates", {"target_rates": (1, 1, 1)}),
        ("gaps_db", {"gaps_db": (9, 0)}),
        ("gaps_db", {"gaps_db": (0, 9), "ordered": True}),
        ("snr_db", {"snr_db": [(15, 6)]}),
        ("fading", {"fading": knp.RayleighTaps(2)}),
    ],
)
def test_bad_arguments_are_named(name, options):
    with pytest.raises((ValueError, TypeError), match=name):
        evaluation.fading_rates(
            GaussianNOMA((0.2, 0.8)), **{"snr_db": 9, "target_rates": 1} | options
        )


@pytest.mark.parametrize("gaps_db", [(0, 9, 25), (0, 10, 20, 30)])
def test_a_sweep_finds_the_least_snr_of_superposition(gaps_db):
    power = 0
    for gap_db in gaps_db:  # 2 bits need three times the power of interference and noise
        power += 3 * (power + 10 ** (gap_db / 10))
    schemes = GaussianNOMA.sweep(len(gaps_db))
    found = evaluation.snr_for_time_sharing(schemes, [2] * len(gaps_db), gaps_db)
    assert found == pytest.approx(10 * np.log10(power), abs=0.1)
