"""The classical waveforms and receivers that a learned one is compared with."""

import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from keras_noma_papr import ClipAndFilter, DecisionAided, DFTSpread, OFDMLink, evaluation
from keras_noma_papr.waveforms.grid import Grid
from tests import signals
from tests.signals import as_complex, as_iq, gaussian, numpy

LEVELS = np.array([-3, -1, 1, 3]) / np.sqrt(10)
POINTS = np.random.default_rng(0).choice(LEVELS, (100, 32, 2)).astype("float32")


def mean_papr(subcarriers):
    powers = abs(signals.modulate(subcarriers)) ** 2
    return np.mean(powers.max(axis=1) / powers.mean(axis=1))


@pytest.mark.parametrize("base", [knp.PlainOFDM(), DFTSpread()], ids=["plain", "spread"])
def test_active_extension_moves_only_outer_points_outwards_and_lowers_the_peaks(base):
    grid = Grid(32, 4)
    rotation = 1 if (turns := base.rotation(grid)) is None else turns
    symbols = keras.ops.convert_to_tensor(as_iq(as_complex(POINTS) * rotation).astype("float32"))
    sent = as_complex(knp.ActiveConstellationExtension(3, 16, base).encoder(grid)(symbols))
    moved = as_iq(sent if base == knp.PlainOFDM() else np.fft.ifft(sent, norm="ortho"))
    outwards = (moved - POINTS) * np.sign(POINTS)
    assert abs(outwards[abs(POINTS) < 0.5]).max() < 1e-4
    assert outwards.min() > -1e-4
    assert mean_papr(sent) < 0.93 * mean_papr(as_complex(base.encoder(grid)(symbols)))


def test_companding_matches_numpy():
    tones = signals.modulate(np.eye(32))
    x = as_complex(POINTS) @ tones
    expected = (np.log1p(3 * abs(x)) * x / abs(x)) @ np.linalg.pinv(tones)
    sent = knp.MuLawCompanding(3).encoder(Grid(32, 4))(keras.ops.convert_to_tensor(POINTS))
    np.testing.assert_allclose(as_complex(sent), expected, atol=1e-4)


def test_a_canceller_removes_the_error_floor_of_clipping_and_is_saved(tmp_path):
    linear = OFDMLink(ClipAndFilter(3, 2), 64, 4, input_backoff_db=9, snr_db=35)
    aided = linear.replace(canceller=DecisionAided(3))
    aided.input_backoff_db = linear.input_backoff_db = 5  # its model of the amplifier must follow
    aided.receiver.save(tmp_path / "receiver.keras")
    receiver = keras.saving.load_model(tmp_path / "receiver.keras")
    bits = linear.random_bits(200, seed=0)
    y = signals.rapp(as_complex(linear.transmitter(bits)) * 10 ** (-5 / 20))
    received = as_iq(y + gaussian(*y.shape) * np.sqrt(4 * 10**-3.5))
    assert np.mean((numpy(linear.receiver(received)) > 0) != bits) > 0.004
    assert np.mean((numpy(receiver(received)) > 0) != bits) < 0.0005
    assert aided.needs == ("amplifier_model", "noise_power")


def test_a_canceller_gains_in_multipath_and_its_logits_stay_calibrated():
    fading = {"fading": knp.RayleighTaps(6, normalize=True), "cyclic_prefix": 5}
    linear = OFDMLink(DFTSpread(), 48, input_backoff_db=3, snr_db=11, **fading)
    aided, bits = linear.replace(canceller=DecisionAided()), linear.random_bits(600, seed=0)
    before, after = (numpy(link(bits)) for link in (linear, aided))
    assert np.mean((after > 0) != bits) < 0.8 * np.mean((before > 0) != bits)
    assert signals.logit_scale(bits, after) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    "arguments",
    [
        {"waveform": knp.LearnedWaveform(4, 1, 4, 1)},
        {"waveform": knp.SelectedMapping(2)},
        {"bits_per_symbol": 1},
        {"amplifier": knp.RandomAmplifier([knp.RAPPAmplifier()])},
    ],
)
def test_a_canceller_refuses_what_it_cannot_model(arguments):
    with pytest.raises(ValueError, match="for a `canceller`"):
        OFDMLink(canceller=DecisionAided(), **arguments)


def test_the_outage_rate_of_rayleigh_fading_follows_its_quantile():
    linear = {"amplifier": knp.LinearAmplifier(), "input_backoff_db": 0, "num_subcarriers": 256}
    faded = OFDMLink(fading=knp.BlockFading(), **linear)
    needed_db = 0.19 - 10 * np.log10(-np.log(0.9))  # QPSK at rate 1/2, and the fade at 10%
    assert evaluation.snr_for_rate(faded, 1, 4000, outage=0.1) == pytest.approx(needed_db, abs=0.4)


@pytest.mark.parametrize(
    "arguments",
    [
        {"bits_per_symbol": 4, "impairments": [knp.DACQuantizer(3)]},
        {"bits_per_symbol": 6, "waveform": ClipAndFilter(2, base=DFTSpread())},
    ],
    ids=["impairment", "one carrier"],
)
def test_a_canceller_allows_for_the_distortion_that_it_cannot_remove(arguments):
    link = OFDMLink(input_backoff_db=12, snr_db=45, canceller=DecisionAided(), **arguments)
    bits = link.random_bits(200, seed=0)
    assert signals.logit_scale(bits, numpy(link(bits))) > 0.5
