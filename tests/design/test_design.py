import keras
import numpy as np
import pytest

from keras_noma_papr import (
    BackOff,
    ClipAndFilter,
    DFTSpread,
    LearnedClipping,
    LearnedWaveform,
    OFDMLink,
    OffsetSpread,
    design,
    evaluation,
)
from keras_noma_papr.design.rates import sized_for
from tests import signals
from tests.signals import as_complex


def test_a_verdict_agrees_with_numpy_and_names_what_is_missed():
    link = OFDMLink(num_subcarriers=24, input_backoff_db=6)
    verdict = design.Specification(-25, papr_db=5, output_backoff_db=6).check(link, 1, 2**17)
    x = as_complex(link.transmitter(link.random_bits(3000, seed=5)))
    y = signals.rapp(x * 10**-0.3)
    assert verdict.acpr_db == pytest.approx(signals.acpr_db(y, 24), abs=0.2)
    assert 10 ** (-verdict.output_backoff_db / 10) == pytest.approx(signals.power(y), rel=0.01)
    assert 10 ** (verdict.papr_db / 10) == pytest.approx(signals.papr(x).mean(), rel=0.05)
    assert verdict.missed == ("papr_db", "output_backoff_db")
    assert "MISSED" in repr(verdict)


@pytest.mark.slow
def test_a_design_learns_meets_its_acpr_and_owns_up_to_an_impossible_limit(tmp_path):
    keras.utils.set_random_seed(0)
    link = OFDMLink(LearnedWaveform(8, 1, 8, 1), 24)
    specification, run = design.Specification(-35, papr_db=0.5), design.RunFolder(tmp_path, {})
    with pytest.warns(UserWarning, match="MISSED papr_db:"):
        designed, verdict = design.train_to_specification(
            link, specification, 300, run=run, check_bits=2**18, verbose=0
        )
    assert -35.3 < verdict.acpr_db <= -35
    assert designed.input_backoff_db < evaluation.backoff_for_acpr(link, -35) - 0.3
    assert (link.input_backoff_db, designed.penalties) == (3.7, [])


def test_only_a_learned_waveform_can_be_designed():
    with pytest.raises(ValueError, match="LearnedWaveform"):
        design.train_to_specification(OFDMLink(num_subcarriers=12), design.Specification())


@pytest.mark.slow
def test_tuning_leaves_a_poor_start():
    search = {"tapers": [0.3, 0.9], "clipping_ratios_db": [2], "passes": [1], "progress": False}
    tuned = design.tune_classical(OFDMLink(num_subcarriers=24), -30, **search)
    assert tuned.waveform == ClipAndFilter(2, 1, DFTSpread(0.3))
    assert evaluation.spectrum(tuned).acpr_db == pytest.approx(-30, abs=0.05)


@pytest.mark.slow
def test_a_trained_transmitter_beats_clipping_that_has_more_evm():
    keras.utils.set_random_seed(0)
    link = OFDMLink(LearnedClipping(0.125), 24, input_backoff_db=40)
    learned = design.train_transmitter(link, steps=200, verbose=0)
    clipped = OFDMLink(ClipAndFilter(3.8, 3), 24, input_backoff_db=40)
    assert 0.118 < evaluation.evm(learned) <= 0.125 < evaluation.evm(clipped) < 0.135
    ours, theirs = (evaluation.papr_ccdf(x, 10_000).at(1e-2) for x in (learned, clipped))
    assert ours < theirs - 0.1


def test_the_back_off_is_fixed_until_it_is_let_go():
    model = keras.Sequential([keras.Input((4, 2)), BackOff(6)])
    model.trainable = True
    assert not model.trainable_weights
    model.layers[0].level_db.trainable = True
    model.compile(keras.optimizers.SGD(1.0), "mse")
    model.train_on_batch(x := np.ones((1, 4, 2), "float32"), x)
    assert model.layers[0].db == pytest.approx(6 - 0.05757, abs=1e-4)  # 2 (1 - g) g ln(10) / 20


@pytest.mark.parametrize(("rate", "bits"), [(0.5, 2), (1.5, 2), (2, 4), (4, 6)])
def test_a_rate_chooses_a_constellation_and_leaves_the_code_room(rate, bits):
    link = sized_for(OFDMLink(LearnedWaveform(4, 1, 4, 1), 24), rate, -45)
    assert link.bits_per_symbol == bits and link.waveform.extension > 0
    assert rate / link.rate < 0.87


def test_a_rate_beyond_the_link_is_refused():
    with pytest.raises(ValueError, match="`rate`"):
        sized_for(OFDMLink(LearnedWaveform(4, 1, 4, 1, extension=0.5), 24), 1.5, -45)


@pytest.mark.slow
@pytest.mark.long
def test_a_design_for_a_rate_beats_dft_spreading():
    specification = design.Specification(-40, rate=1)
    link, verdict = design.train_to_specification(
        OFDMLink(LearnedWaveform(16, 1, 16, 1), 24),
        specification,
        1000,
        check_bits=2**18,
        verbose=0,
    )
    assert verdict.is_met and "a rate of 1" in str(verdict)
    assert evaluation.achievable_rates(link, [link.snr_db], 5000).user_rate == pytest.approx(
        1, abs=0.02
    )
    plain = OFDMLink(DFTSpread(), 24)
    table = evaluation.compare({"": plain}, -40, rate=1, papr_examples=1000, progress=False)
    assert verdict.peak_snr_db < table.peak_snr_db[0] - 2


@pytest.mark.slow
def test_the_search_for_a_rate_finds_hard_limited_offset_qpsk():
    search = {"tapers": [0.6], "clipping_ratios_db": [-20, 2], "passes": [16], "extensions": [0.42]}
    found = design.tune_classical(
        OFDMLink(num_subcarriers=24), -45, rate=1, progress=False, **search
    )
    assert found.waveform == ClipAndFilter(-20, 16, OffsetSpread(0.42, 2.4))
