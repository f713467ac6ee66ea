import pytest

from keras_noma_papr import evaluation, presets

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
