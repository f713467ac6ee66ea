import numpy as np
import pytest

import keras_noma_papr as knp
from keras_noma_papr import evaluation, presets
from tests import signals

pytestmark = pytest.mark.slow


def test_4_bits_each_reach_1e_3_by_21_8_db():
    link = presets.load("noma-4-4")
    result = evaluation.error_rates(link, [(21.8, 12.8)], 600_000, progress=False)
    assert result.user_ser.max() < 1e-3


def test_the_joint_link_reaches_1e_3_by_29_2_db():
    link = presets.load("noma-ofdm72-acpr45")
    assert evaluation.spectrum(link, 8000).acpr_db < -45
    result = evaluation.error_rates(link, [(29.2, 20.2)], 4000, progress=False)
    assert result.user_ber.max() < 1e-3


def test_the_coded_link_has_both_rates_by_11_6_db():
    link = presets.load("noma-rate1-0.5-acpr45")
    bits = link.random_bits(3000, seed=7)
    x = signals.as_complex(link.transmitter(bits))
    y = signals.rapp(x * 10 ** (-link.input_backoff_db / 20))
    assert signals.acpr_db(y, 72) <= -45
    for user, (own, rate) in enumerate(zip(np.split(bits, 2, axis=1), (1, 0.5), strict=True)):
        power = 10 ** (-(11.6 - 9 * user) / 10)
        received = signals.as_iq(y + signals.gaussian(*y.shape) * np.sqrt(4 * power))
        logits = signals.numpy(link.receiver(user)(received, noise_power=power))
        entropy = np.logaddexp(0, logits * (1 - 2.0 * own)).mean() / np.log(2)
        assert own.shape[1] * (1 - entropy) / 72 >= rate - 0.004  # the noise of this estimate


@pytest.mark.long
def test_the_search_for_two_rates_finds_the_power_shares():
    parts = {"constellation": knp.PowerDomain(), "detector": knp.ExactMAP(), "snr_db": (9, 0)}
    narrow = {"tapers": [0.3], "clipping_ratios_db": [2], "passes": [4], "extensions": [0.26]}
    best = knp.design.tune_classical(
        knp.NOMAOFDMLink(**parts), -45, rate=(1, 0.5), families=[knp.OffsetSpread], **narrow
    )
    assert 0.2 < best.constellation.power_shares[0] < 0.34
    assert evaluation.snr_for_rate(best, (1, 0.5), 2000) == pytest.approx(14.4, abs=0.15)
