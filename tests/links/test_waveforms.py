import itertools

import keras
import numpy as np
import pytest

from keras_noma_papr import (
    ClipAndFilter,
    ConvolutionalAutoencoder,
    DenseAutoencoder,
    DFTSpread,
    OFDMLink,
    PartialTransmitSequences,
    PlainOFDM,
    SelectedMapping,
    ToneReservation,
    evaluation,
)
from keras_noma_papr.waveforms.grid import Grid
from keras_noma_papr.waveforms.networks import ConvolutionalNetwork
from tests import signals
from tests.signals import as_complex, as_iq, gaussian, numpy

GRID = Grid(num_subcarriers=16)
SYMBOLS = (np.sign(as_iq(gaussian(50, 16))) / np.sqrt(2)).astype("float32")


def encode(waveform, symbols=SYMBOLS):
    return waveform.encoder(GRID)(keras.ops.convert_to_tensor(symbols))


@pytest.mark.parametrize(
    ("waveform", "rate"),
    [
        (PlainOFDM(), 4),
        (DFTSpread(0.4), 4),
        (ClipAndFilter(7, 3, DFTSpread(0.2)), 4),
        (SelectedMapping(6), (60 - 3) / 15),
        (PartialTransmitSequences(3, 4), (60 - 4) / 15),
        (ToneReservation(3), 48 / 15),
        (ConvolutionalAutoencoder(), 4),
        (DenseAutoencoder((8, 9)), 4),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_waveform_carries_its_bits_at_power_1_and_saves(waveform, rate, tmp_path):
    OFDMLink(waveform, 15, 4, input_backoff_db=25, snr_db=70).save(tmp_path / "link.keras")
    link = keras.saving.load_model(tmp_path / "link.keras")
    assert (link.waveform, link.rate) == (waveform, pytest.approx(rate))
    bits = link.random_bits(1000, seed=0)
    np.testing.assert_array_equal(link.predict_on_batch(bits) > 0, bits)
    samples = keras.tree.flatten(link.transmitter(bits))[0]
    assert signals.power(as_complex(samples)) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize("passes", [1, 4])
def test_clip_and_filter_matches_numpy(passes):
    subcarriers, tones = as_complex(SYMBOLS), signals.modulate(np.eye(16))
    for _ in range(passes):
        x = subcarriers @ tones
        x /= np.sqrt(np.mean(np.abs(x) ** 2, axis=1, keepdims=True))
        subcarriers = (x * np.minimum(1, 10 ** (2 / 20) / np.abs(x))) @ np.linalg.pinv(tones)
    np.testing.assert_allclose(as_complex(encode(ClipAndFilter(2, passes))), subcarriers, atol=1e-4)


def test_dft_spreading_sends_the_symbols_as_samples():
    x = signals.modulate(as_complex(encode(DFTSpread())))
    np.testing.assert_allclose(x[:, ::4], as_complex(SYMBOLS), atol=1e-5)


def test_selected_mapping_sends_the_candidate_with_the_lowest_peak():
    patterns = as_complex(SelectedMapping(10).patterns(GRID))
    lowest = signals.papr(signals.modulate(as_complex(SYMBOLS)[:, None] * patterns)).min(axis=1)
    subcarriers, index = encode(SelectedMapping(10))
    np.testing.assert_allclose(
        signals.papr(signals.modulate(as_complex(subcarriers))), lowest, 1e-5
    )
    np.testing.assert_allclose(
        as_complex(subcarriers), as_complex(SYMBOLS) * patterns[numpy(index)], 1e-5
    )


def test_partial_transmit_sequences_search_all_sums_of_blocks():
    blocks = signals.modulate(as_complex(SYMBOLS)[:, None] * np.repeat(np.eye(4), 4, axis=1))
    signs = np.array(list(itertools.product((1, -1), repeat=4)))
    subcarriers, _ = encode(PartialTransmitSequences(4, 2))
    papr = signals.papr(signals.modulate(as_complex(subcarriers)))
    np.testing.assert_allclose(papr, signals.papr(signs @ blocks).min(axis=1), 1e-5)


def test_tone_reservation_lowers_the_peak_and_leaves_the_data():
    waveform = ToneReservation(4, clipping_ratio_db=3)
    subcarriers, reserved = (
        as_complex(encode(waveform, SYMBOLS[:, :12])),
        waveform.reserved_tones(GRID),
    )
    np.testing.assert_allclose(subcarriers[:, ~reserved], as_complex(SYMBOLS[:, :12]), atol=1e-6)
    peaks = [
        np.abs(signals.modulate(x)).max(axis=1).mean()
        for x in (subcarriers, subcarriers * ~reserved)
    ]
    assert peaks[0] < 0.87 * peaks[1]


def test_side_information_is_explicit():
    link = OFDMLink(SelectedMapping(4), 16, input_backoff_db=20)
    bits = link.random_bits(8, seed=0)
    samples, side = link.transmitter(bits)
    np.testing.assert_array_equal(numpy(link.receiver(samples, side_information=side)) > 0, bits)
    with pytest.raises(ValueError, match="side_information=side"):
        link.receiver(samples)
    with pytest.raises(ValueError, match="from 0 to 3"):
        link.receiver(samples, side_information=np.full(8, 4))


def test_convolutions_match_keras():
    x = as_iq(gaussian(5, 10))
    network = ConvolutionalNetwork(10, 2, (4, 3), 1, keras.layers.Dense(7))
    expected = x
    for kernel, bias in zip(network.kernels, network.biases, strict=True):
        expected = keras.ops.selu(keras.ops.conv(expected, kernel, padding="same") + bias[:, 0])
        expected = keras.layers.BatchNormalization()(expected, training=True)
    expected = network.last(keras.ops.reshape(keras.ops.swapaxes(expected, 1, 2), (5, -1)))
    np.testing.assert_allclose(numpy(network(x, training=True)), numpy(expected), atol=1e-4)


def test_published_cae_has_the_papers_468_convolution_weights():
    link = OFDMLink(ConvolutionalAutoencoder(as_published=True), num_subcarriers=8)
    for half in (link.transmitter.encoder, link.receiver.decoder):
        weights = sum(np.prod(kernel.shape) for kernel in half.network.kernels)
        assert weights == (468 if half is link.transmitter.encoder else 3 * 11 + 3 * 11 * 13)


# Input back-off; ACPR in Table II of Huleihel et al.; then an independent NumPy simulation's ACPR,
# PAPR at 1e-3, and peak SNR for BER 1e-3 at an ACPR of -28.24 dB.
@pytest.mark.parametrize(
    ("waveform", "backoff", "paper", "acpr", "papr", "peak_snr"),
    [
        (PlainOFDM(), 3.7, -26.28, -26.19, 10.8, 15.6),
        (ClipAndFilter(1.58), 3.34, -29.3, -28.75, 6.3, 16.0),
        pytest.param(SelectedMapping(128), 3.5, -27.9, -27.98, 6.2, 14.6, marks=pytest.mark.slow),
    ],
    ids=["plain", "clipped", "slm"],
)
def test_table_2(waveform, backoff, paper, acpr, papr, peak_snr):
    link = OFDMLink(waveform, input_backoff_db=backoff)
    measured = evaluation.spectrum(link).acpr_db
    assert measured == pytest.approx(paper, abs=0.6)
    assert measured == pytest.approx(acpr, abs=0.15)
    row = evaluation.compare({"it": link}, -28.24, progress=False)["it"]
    assert (row["papr_db"], row["peak_snr_db"]) == pytest.approx((papr, peak_snr), abs=0.15)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ClipAndFilter(passes=0), "passes=0"),
        (lambda: ClipAndFilter(base=SelectedMapping()), "`base`"),
        (lambda: DFTSpread(1.5), "taper"),
        (lambda: SelectedMapping(10**6), "4096"),
        (lambda: PartialTransmitSequences(8, 4), "4096"),
        (lambda: OFDMLink(ToneReservation(72)), "num_reserved=72"),
        (lambda: OFDMLink(ConvolutionalAutoencoder(), 3276), "from 1 to 512"),
    ],
)
def test_wrong_arguments(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
