import keras
import numpy as np
import pytest

from keras_noma_papr import DFTSpread, LearnedClipping, LearnedWaveform, OFDMLink, evaluation
from keras_noma_papr.waveforms.grid import Grid
from keras_noma_papr.waveforms.ring import Ring
from tests import signals
from tests.signals import as_complex, as_iq, gaussian, numpy

TINY = LearnedWaveform(6, 2, 6, 2)
NOISE = np.float32(0.05)


def qpsk(*shape):
    return as_complex(np.sign(as_iq(gaussian(*shape)))) / np.sqrt(2)


def disturbed(layer):
    """A stand-in for training: no correction is zero any more."""
    generator = np.random.default_rng(0)
    layer.set_weights([w + 0.1 * generator.normal(size=w.shape) for w in layer.get_weights()])
    return layer


def apply(coder, signal, *more):
    output = coder(as_iq(signal).astype("float32"), *map(keras.ops.convert_to_tensor, more))
    return as_complex(keras.tree.flatten(output)[0])


@pytest.mark.parametrize(("size", "bits_per_symbol"), [(12, 2), (15, 6)])
def test_untrained_it_carries_bits_and_saves(size, bits_per_symbol, tmp_path):
    link = OFDMLink(TINY, size, bits_per_symbol, input_backoff_db=25, snr_db=70)
    bits = link.random_bits(50, seed=0)
    np.testing.assert_array_equal(numpy(link(bits)) > 0, bits)
    disturbed(link.transmitter.encoder)
    link.save(tmp_path / "link.keras")
    loaded = keras.saving.load_model(tmp_path / "link.keras")
    np.testing.assert_allclose(
        numpy(loaded.transmitter(bits)), numpy(link.transmitter(bits)), atol=1e-5
    )


@pytest.mark.parametrize("size", [12, 13])
def test_the_ring_interpolates_a_band_centred_on_dc(size):
    subcarriers = gaussian(3, size)
    time = np.arange(2 * size) / (2 * size)
    tones = np.exp(2j * np.pi * np.outer(np.arange(size) - (size - 1) / 2, time)) / np.sqrt(size)
    ring = Ring(size, size)
    channels = ring.to_channels(keras.ops.convert_to_tensor(as_iq(subcarriers)), 2)
    np.testing.assert_allclose(as_complex(channels).reshape(3, -1), subcarriers @ tones, atol=1e-5)
    np.testing.assert_allclose(as_complex(ring.from_channels(channels)), subcarriers, atol=1e-5)


def test_both_networks_turn_with_the_signal_and_keep_rows_apart():
    grid, symbols = Grid(16), qpsk(4, 16)
    for coder, more in [(TINY.encoder(grid), ()), (TINY.decoder(grid), (NOISE,))]:
        output = apply(disturbed(coder), symbols, *more)
        np.testing.assert_allclose(apply(coder, 1j * symbols, *more), 1j * output, atol=1e-4)
        np.testing.assert_allclose(apply(coder, symbols[:1], *more), output[:1], atol=1e-4)
        stacked = apply(coder, symbols.reshape(2, 2, 16), *more)
        np.testing.assert_allclose(stacked.reshape(4, 16), output, atol=1e-4)


def test_no_symbol_time_is_special():
    encoder, symbols = disturbed(TINY.encoder(Grid(16))), qpsk(4, 16)
    later = np.concatenate([-symbols[:, -3:], symbols[:, :-3]], axis=1)
    first, second = (np.abs(signals.modulate(apply(encoder, s))) for s in (symbols, later))
    np.testing.assert_allclose(second, np.roll(first, 3 * 4, axis=1), atol=1e-4)


def test_in_white_noise_the_estimate_does_not_rest_on_the_noise_power():
    decoder, received = disturbed(TINY.decoder(Grid(16))), gaussian(4, 16)
    np.testing.assert_allclose(
        apply(decoder, received, NOISE), apply(decoder, received, 20 * NOISE), atol=1e-4
    )


@pytest.mark.parametrize("scale", [0, 1e6])
def test_the_decoder_has_finite_gradients(scale):
    decoder = disturbed(TINY.decoder(Grid(16, bits_per_symbol=4)))
    noise, x = keras.ops.convert_to_tensor(NOISE), scale * as_iq(gaussian(4, 16))
    assert np.isfinite(signals.gradient(lambda y: decoder(y, noise)[0], x)).all()


def test_clipping_keeps_its_evm_at_any_size_and_needs_no_special_receiver():
    link = OFDMLink(LearnedClipping(0.1, 2, DFTSpread()), 24, input_backoff_db=40)
    wider = link.replace(num_subcarriers=96)
    assert all(0.095 < evaluation.evm(x) <= 0.1 for x in (link, wider))
    bits = wider.random_bits(50, seed=0)
    standard = OFDMLink(DFTSpread(), 96, input_backoff_db=40, snr_db=70)
    logits = standard.receiver(wider.amplify(wider.transmitter(bits)))
    np.testing.assert_array_equal(numpy(logits) > 0, bits)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: LearnedWaveform(encoder_stages=0), "encoder_stages"),
        (lambda: LearnedWaveform(levels=(0, 1)), "levels"),
        (lambda: OFDMLink(TINY, 11), "num_subcarriers"),
        (lambda: LearnedClipping(evm=17.5), "evm"),
    ],
)
def test_bad_arguments_are_named(make, name):
    with pytest.raises(ValueError, match=name):
        make()
