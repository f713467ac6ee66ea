"""Waveforms with spectrum extension, against matrices in NumPy and closed forms."""

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_noma_papr as knp
from keras_noma_papr import ExtendedSpread, OFDMLink, OffsetSpread, evaluation
from keras_noma_papr.standards import NRCarrier, Slot
from keras_noma_papr.waveforms.grid import Grid
from tests import signals
from tests.signals import as_complex, as_iq, gaussian, numpy

KINDS = st.sampled_from([ExtendedSpread, OffsetSpread])
LINEAR = {"amplifier": knp.LinearAmplifier(), "input_backoff_db": 0}


def matrix_of(waveform, grid):
    """`[N, 2 K]`: the subcarriers of a 1 on each symbol's I and Q."""
    count, size = waveform.num_symbols(grid), grid.num_subcarriers
    delay = 0.5 if isinstance(waveform, OffsetSpread) else 0
    times = np.add.outer(np.arange(count), [0, delay]).ravel()
    tones = np.exp(-2j * np.pi * np.outer(np.arange(size) - (size - 1) / 2, times) / count)
    return waveform.shaping(grid)[:, None] * tones * np.tile([1, 1j], count) / np.sqrt(count)


@given(KINDS, st.integers(4, 17), st.floats(0, 0.5), st.floats(0, 1))
def test_the_halves_are_a_matrix_and_its_mmse_inverse(kind, size, extension, taper):
    waveform, grid = kind(extension, taper), Grid(size)
    matrix = matrix_of(waveform, grid)
    symbols = as_iq(gaussian(3, waveform.num_symbols(grid)))
    sent = as_complex(waveform.encoder(grid)(keras.ops.convert_to_tensor(symbols)))
    np.testing.assert_allclose(sent, symbols.reshape(3, -1) @ matrix.T, atol=1e-4)

    noise_power, received = np.linspace(0.1, 2, size, dtype="float32"), gaussian(3, size)
    matched = matrix.conj().T / noise_power
    inverse = np.linalg.inv((matched @ matrix).real + np.eye(len(matched)))
    bias = 1 - np.mean(np.diag(inverse))
    estimate, error_power = waveform.decoder(grid)(
        *map(keras.ops.convert_to_tensor, (as_iq(received), noise_power))
    )
    expected = (received @ matched.T).real @ inverse / bias
    np.testing.assert_allclose(numpy(estimate).reshape(3, -1), expected, atol=2e-4)
    np.testing.assert_allclose(numpy(error_power), 1 / bias - 1, rtol=1e-3)


def test_untruncated_it_is_pi_half_bpsk():
    link = OFDMLink(OffsetSpread(0.5, 0), 24, **LINEAR)
    x = as_complex(link.transmitter(link.random_bits(50, seed=0)))[:, ::4]
    np.testing.assert_allclose(abs(x), 1, atol=1e-3)
    result = evaluation.error_rates(link, [2], 20_000, progress=False)
    assert result.ber[0] == pytest.approx(evaluation.qam_ber(2 + 10 * np.log10(2), 2), rel=0.03)


def test_the_logits_of_a_hard_limiter_are_calibrated():
    link = OFDMLink(
        knp.ClipAndFilter(-20, 16, OffsetSpread(0.4, 2)), 24, input_backoff_db=0, snr_db=5
    )
    bits = link.random_bits(4000, seed=0)
    assert signals.logit_scale(bits, numpy(link(bits))) == pytest.approx(1, abs=0.1)


@pytest.mark.backends
@pytest.mark.parametrize(
    "waveform", [OffsetSpread(), knp.LearnedWaveform(4, 2, 4, 2, extension=0.3)]
)
def test_they_cross_a_fading_slot_and_save(waveform, tmp_path):
    slot = Slot(NRCarrier(5e6, 30e3, "handset"), 2, 4)
    options = {"fading": knp.BlockFading(), "num_receive_antennas": 4, "snr_db": 30}
    OFDMLink(waveform, slot=slot, **options).save(tmp_path / "link.keras")
    link = keras.saving.load_model(tmp_path / "link.keras")
    bits = link.random_bits(8, seed=0)
    assert bits.shape[1] == 2 * 12 * round(24 * (1 - waveform.extension))
    assert np.mean((numpy(link(bits)) > 0) != bits) < 2e-3
