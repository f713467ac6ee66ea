import keras
import numpy as np
import pytest

from keras_noma_papr import PowerNormalization
from tests.harness import LayerContract
from tests.signals import as_complex, as_iq, gaussian, numpy, power


class TestAverage(LayerContract):
    def make(self):
        layer = PowerNormalization(power=2)
        layer.adapt(3 * gaussian(8, 8))
        return layer


class TestPerExample(LayerContract):
    def make(self):
        return PowerNormalization(mode="per_example")


def test_uses_the_batch_until_adapted():
    layer, x = PowerNormalization(power=2), gaussian(8, 16)
    assert power(layer(5 * x)) == pytest.approx(2, rel=1e-5)
    layer.adapt(x)
    assert power(layer(5 * x)) == pytest.approx(50, rel=1e-5)
    assert power(layer(5 * x, training=True)) == pytest.approx(2, rel=1e-5)


def test_per_example():
    y = numpy(PowerNormalization(mode="per_example")(gaussian(3, 4, 16)))
    np.testing.assert_allclose(np.mean(np.abs(y) ** 2, axis=-1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("rows", "width", "learning_rate", "epochs"),
    [(2049, 288, 1e-3, 1), (2048, 72, 1e-3, 4), (8192, 2, 1e-2, 1)],
)
def test_right_within_1_percent_after_fit(rows, width, learning_rate, epochs):
    x = as_iq(7 * gaussian(rows, width))
    model = keras.Sequential(
        [keras.Input(x.shape[1:]), keras.layers.Dense(2), PowerNormalization()]
    )
    model.compile(keras.optimizers.Adam(learning_rate), "mse")
    for scale in (1, 0.05):  # the second fit meets a very different signal
        model.fit(scale * x, x / 7, epochs=epochs, verbose=0)
        assert power(as_complex(model(scale * x))) == pytest.approx(1, rel=0.01)


def test_wrong_arguments():
    with pytest.raises(ValueError, match="mode='batch'"):
        PowerNormalization(mode="batch")
    with pytest.raises(ValueError, match="some power"):
        PowerNormalization().adapt(np.zeros((2, 4), "complex64"))
