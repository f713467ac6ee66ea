"""Large inputs in a plain TensorFlow graph, where layers ask XLA to fuse their passes."""

import numpy as np
import pytest

from keras_noma_papr import AWGNChannel, QAMMapper, RAPPAmplifier, SalehAmplifier
from tests.harness import tensorflow_only
from tests.signals import gaussian, gradient, power, random_bits

pytestmark = tensorflow_only


@pytest.fixture
def graph():
    return pytest.importorskip("tensorflow").function


@pytest.mark.parametrize(
    "make",
    [RAPPAmplifier, SalehAmplifier],
)
def test_amplifiers_and_their_gradients_are_as_in_eager_calls(graph, make):
    amplifier, x = make(), gaussian(300, 72)
    compiled = graph(lambda x: amplifier(x))
    assert "_XlaCompile" in str(compiled.get_concrete_function(x).graph.as_graph_def().library)
    np.testing.assert_allclose(compiled(x), amplifier(x), atol=1e-5)
    np.testing.assert_allclose(gradient(compiled, x), gradient(amplifier, x), atol=1e-4)


def test_a_wrong_bit_gives_nan(graph):
    mapper, bits = QAMMapper(2), random_bits(300, 144)
    expected = mapper(bits).numpy()
    bits[5, 0], expected[5, 0, 0] = 2, np.nan
    np.testing.assert_allclose(graph(lambda bits: mapper(bits))(bits), expected, atol=1e-6)


def test_noise_is_fresh_and_follows_the_snr(graph):
    channel, silence = AWGNChannel(10, oversampling=1), np.zeros((1000, 72), "complex64")
    draw = graph(lambda x: channel(x))
    assert power(draw(silence) - draw(silence)) == pytest.approx(0.2, rel=0.02)
    channel.snr_db = 20
    assert power(draw(silence)) == pytest.approx(0.01, rel=0.02)
