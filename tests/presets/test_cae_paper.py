import pytest

from keras_noma_papr import evaluation, presets


def test_meets_table_2():
    row = evaluation.compare({"cae": presets.load("cae-paper")}, papr_examples=20_000)["cae"]
    assert row["input_backoff_db"] == 2.5
    assert row["acpr_db"] <= -28.24
    assert row["papr_db"] < 6.2
    assert row["peak_snr_db"] <= 17


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="cae-paper"):
        presets.load("../cae")


@pytest.mark.slow
def test_the_published_network_beats_slm_at_table_2s_acpr():
    links = {"cae": presets.load("cae-as-published")}
    row = evaluation.compare(links, papr_examples=2000)["cae"]
    assert row["input_backoff_db"] == 2.5
    assert row["acpr_db"] == pytest.approx(-28.24, abs=0.3)
    assert row["peak_snr_db"] < 14  # SLM needs 14.5 dB
