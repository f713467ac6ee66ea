"""Each half of a link, served where there is no Keras."""

import keras
import numpy as np
import pytest

import keras_noma_papr as knp
from keras_noma_papr import OFDMLink, SionnaChannel
from keras_noma_papr.standards import NRCarrier, Slot
from tests.harness import PORTABLE_FORMATS, serve, tensorflow_only
from tests.signals import numpy

pytestmark = tensorflow_only


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


LINKS = {
    "plain": lambda: OFDMLink(),
    "wide": lambda: OFDMLink(knp.DFTSpread(0.3), 3276, bits_per_symbol=6, cyclic_prefix=230),
    "prime": lambda: OFDMLink(knp.ClipAndFilter(passes=2), 307, bits_per_symbol=4),
    "side information": lambda: OFDMLink(knp.SelectedMapping(8), 24),
    "tones": lambda: OFDMLink(knp.ToneReservation(4, passes=2), 24),
    "cae": lambda: OFDMLink(knp.ConvolutionalAutoencoder(), 24),
    "learned": lambda: OFDMLink(knp.LearnedWaveform(8, 1, 8, 2), 300),
    "noma": lambda: knp.NOMALink((1, 2), 2),
    "noma in fading": lambda: knp.NOMALink(
        detector=knp.HardSIC(), constellation=knp.PowerDomain(), fading=knp.BlockFading()
    ),
    "exact receivers": lambda: knp.NOMALink((1, 2), 2, detector=knp.ExactMAP()),
    "noise aware": lambda: knp.NOMALink((1, 2), 2, detector=knp.SICNet(noise_aware=True)),
    "noma on ofdm": lambda: knp.NOMAOFDMLink(knp.DFTSpread(), num_subcarriers=24),
    "slot": lambda: OFDMLink(
        knp.DFTSpread(0.2), slot=Slot(NRCarrier(5e6), 2, 1), num_receive_antennas=2
    ),
    "slot with least squares": lambda: OFDMLink(
        slot=Slot(NRCarrier(5e6), 2, 4), estimator=knp.LeastSquares()
    ),
    "pilots": lambda: OFDMLink(
        cyclic_prefix=6,
        subcarrier_spacing=30e3,
        fading=SionnaChannel("TDL-A30"),
        channel_knowledge="pilots",
    ),
}


def assert_serves_the_same(half, path):
    specs, generator = half.input_specs(), np.random.default_rng(0)
    inputs = {
        name: generator.integers(0, 2, (5, *spec.shape[1:])).astype(spec.dtype)
        for name, spec in specs.items()
    }
    for name in inputs.keys() - {"bits", "side_information"}:
        inputs[name] = generator.normal(0, 0.3, inputs[name].shape).astype("float32")
    batches = [inputs, {name: x[:1] for name, x in inputs.items()}]
    if path.suffix in PORTABLE_FORMATS:
        half.export(path, PORTABLE_FORMATS[path.suffix], verbose=False)
    else:
        half.export(path, verbose=False)
        batches = [list(x.values()) if len(x) > 1 else next(iter(x.values())) for x in batches]
    whole, first = map(keras.tree.flatten, serve(path, *batches))
    expected = [numpy(y) for y in keras.tree.flatten(half(**inputs))]
    for served, row, y in zip(whole, first, expected, strict=True):
        np.testing.assert_allclose(served, y, atol=2e-4 * np.abs(y).max())
        np.testing.assert_allclose(row, y[:1], atol=2e-4 * np.abs(y).max())


@pytest.mark.parametrize("name", ["plain", *map(slow, list(LINKS)[1:])])
@pytest.mark.parametrize("ending", ["", *PORTABLE_FORMATS])
def test_each_half_serves_alone(name, ending, tmp_path):
    link = LINKS[name]()
    for weight in link.trainable_weights:  # some start at zero, which would hide their part
        weight.assign_add(keras.random.normal(weight.shape, stddev=0.02))
    assert_serves_the_same(link.transmitter, tmp_path / f"transmitter{ending}")
    receiver = link.receiver(0) if len(link.receivers) > 1 else link.receiver
    assert_serves_the_same(receiver, tmp_path / f"receiver{ending}")


@pytest.mark.parametrize("ending", PORTABLE_FORMATS)
def test_a_model_of_ones_own_needs_no_special_context(ending, tmp_path):
    chain = [knp.OFDMModulator(), knp.SignalPenalty(knp.ACPRLoss()), knp.RAPPAmplifier()]
    model = keras.Sequential(
        [keras.Input((600, 2), name="x"), *chain, knp.AWGNChannel(23.01), knp.AWGNChannel(23.01)]
    )
    x = np.random.default_rng(0).normal(size=(30, 600, 2)).astype("float32")
    expected = numpy(keras.Sequential(chain)(x))
    model(x)
    model.export(tmp_path / f"own{ending}", PORTABLE_FORMATS[ending], verbose=False)
    [first], [second] = serve(tmp_path / f"own{ending}", {"x": x}, {"x": x})
    assert 2 * np.mean((first - expected) ** 2) == pytest.approx(0.04, rel=0.03)
    assert 2 * np.mean((first - second) ** 2) == pytest.approx(0.08, rel=0.03)


@pytest.mark.parametrize("ending", PORTABLE_FORMATS)
def test_a_complex_model_is_refused_and_writes_nothing(ending, tmp_path):
    model = keras.Sequential([keras.Input((12,), dtype="complex64"), knp.OFDMModulator()])
    model(np.ones((1, 12), "complex64"))
    with pytest.raises(ValueError, match="no complex numbers"):
        model.export(tmp_path / f"own{ending}", PORTABLE_FORMATS[ending], verbose=False)
    assert not list(tmp_path.iterdir())
