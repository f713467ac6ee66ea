import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_noma_papr as knp
from keras_noma_papr import evaluation
from keras_noma_papr.evaluation.screened_blocks import BATCH_SIZE, screened_bler
from keras_noma_papr.standards import NRCarrier, Slot
from keras_noma_papr.transmitters.pilots import constant_envelope, pilots_of
from keras_noma_papr.waveforms.grid import Grid
from tests import signals

CARRIER = NRCarrier(5e6, 30e3, "handset")


@pytest.fixture(scope="module")
def reference():
    fading = knp.RayleighTaps(3)
    return evaluation.release_15_link(slot=Slot(CARRIER, 5), fading=fading)


@given(st.integers(1, 50))
def test_a_hard_limiter_leaves_the_waveforms_own_pilots_in_their_band(num_blocks):
    tones = constant_envelope(6 * num_blocks)
    x = signals.modulate(tones[None])
    assert signals.power(tones) == pytest.approx(1)
    assert signals.acpr_db(x / abs(x), len(tones)) < -49


def test_a_slot_receiver_is_calibrated_for_a_hard_limited_waveform():
    waveform = knp.ClipAndFilter(-20, 8, knp.OffsetSpread(0.4, 2.4))
    link = knp.OFDMLink(waveform, slot=Slot(CARRIER, 5), input_backoff_db=-3, snr_db=40)
    bits = link.random_bits(10, seed=0)
    estimated, known = (
        signals.numpy(x(bits)) for x in (link, link.replace(channel_knowledge="perfect"))
    )
    assert np.corrcoef(estimated.ravel(), known.ravel())[0, 1] > 0.997


@pytest.mark.slow
def test_the_aclr_loss_counts_the_distortion_of_the_crossfades():
    waveform = knp.ClipAndFilter(-20, 64, knp.OffsetSpread(0.45, 3))
    carrier = NRCarrier(10e6, 30e3, "handset")
    loss = knp.ACLRLoss(carrier, aclr_db=100)
    link = knp.OFDMLink(waveform, carrier.num_subcarriers, input_backoff_db=-10, penalties=[loss])
    link(link.random_bits(64, seed=0))
    measured = evaluation.conformance(link, carrier, duration=0.002).worst_aclr_db
    assert measured < 43  # its symbols alone have more than 45 dB
    assert 100 - float(sum(link.losses)) == pytest.approx(measured, abs=1)


@pytest.mark.slow
def test_screening_counts_the_blocks_that_decoding_all_of_them_counts(reference):
    reference.compile(jit_compile=False)
    uncoded = reference.replace(code=None)
    uncoded.compile(jit_compile=False)
    found = evaluation.error_rates(reference, 8, 600, batch_size=BATCH_SIZE, progress=False).bler[0]
    assert 0.03 < found < 0.3
    assert screened_bler(uncoded, reference.codec, 8, 600, 0) == pytest.approx(found, abs=0.005)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (knp.OffsetSpread(0.5), "code rate of 1.00"),
        (knp.LearnedWaveform(4, 1, 4, 1), "a trained link"),
        ("DFTSpread", "a waveform or an OFDMLink"),
    ],
)
def test_what_cannot_be_compared_is_refused(reference, given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluation.net_gain({"mine": given}, reference)


def test_a_waveform_of_ones_own_gets_pilots_that_do_not_limit_its_power():
    class Mine(knp.Waveform):
        pass

    pilots = pilots_of(Mine(), Grid.from_arguments(Slot(CARRIER, 5))).on_subcarriers(60)
    powers = abs(signals.modulate(pilots)) ** 2
    assert powers.max() < 1.1 * powers.mean()


@pytest.mark.slow
@pytest.mark.long
def test_a_design_for_a_slot_keeps_the_throughput_and_meets_the_limits(reference):
    untrained = reference.replace(
        waveform=knp.LearnedWaveform(4, 1, 4, 2, extension=0.2, decision_feedback=True)
    )
    link = knp.design.train_for_slot(untrained, reference.rate, steps=20, num_taps=3, verbose=0)
    assert link.rate == pytest.approx(reference.rate, rel=0.005)
    found = evaluation.conformance(link, power_dbm=evaluation.power_reduction(link).power_dbm)
    assert 0 <= min(found.margins_db.values()) < 0.05


def test_the_in_band_loss_reads_the_shoulder_beside_the_band():
    tones = np.zeros((1, 288), complex)
    tones[0, 108:180], tones[0, 180:182] = 1, 10 ** (-10 / 20)
    x = np.fft.ifft(np.fft.ifftshift(tones)).astype("complex64")
    limit_db = 20 * np.log10(0.175) - 3
    assert float(knp.InBandEmissionLoss(oversampling=4)(None, x)) == pytest.approx(
        -10 - limit_db, abs=0.05
    )
