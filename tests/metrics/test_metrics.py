import keras
import numpy as np
import pytest

from keras_noma_papr import ACPR, PAPR, BitErrorRate, OutputBackOff, RAPPAmplifier
from tests import signals
from tests.harness import LayerContract
from tests.signals import gaussian, random_bits


def test_signal_metrics_cover_all_batches():
    x = signals.modulate(gaussian(50, 12) * np.linspace(0.2, 2, 50)[:, None]).astype("complex64")
    model = LayerContract.sequential(RAPPAmplifier(saturation=2), x)
    model.compile(
        loss=lambda _, y: keras.ops.zeros(()), metrics=[PAPR(), ACPR(4), OutputBackOff(2)]
    )
    logs = model.evaluate(x, x, batch_size=16, verbose=0, return_dict=True)
    y = signals.rapp(x, saturation=2)
    assert logs["papr_db"] == pytest.approx(10 * np.log10(signals.papr(y).mean()), abs=1e-3)
    assert logs["acpr_db"] == pytest.approx(signals.acpr_db(y, 12), abs=1e-3)
    assert logs["output_backoff_db"] == pytest.approx(10 * np.log10(4 / signals.power(y)), abs=1e-3)


@pytest.mark.parametrize("make", [lambda: ACPR(5, 2), lambda: OutputBackOff(3), BitErrorRate])
def test_config_round_trip(make):
    metric = make()
    copy = keras.metrics.deserialize(keras.metrics.serialize(metric))
    assert (type(copy), copy.get_config()) == (type(metric), metric.get_config())


def test_sample_weights_select_examples():
    x = gaussian(2, 8)
    value = OutputBackOff()(None, x, sample_weight=np.array([0.0, 1.0]))
    assert float(value) == pytest.approx(-10 * np.log10(signals.power(x[1])), abs=1e-4)


def test_bit_error_rate():
    bits, logits = random_bits(20, 9), gaussian(20, 9, seed=1).real
    assert float(BitErrorRate()(bits, logits)) == pytest.approx(np.mean((logits > 0) != bits))
    assert np.isnan(float(BitErrorRate()(bits, np.nan * logits)))
    with pytest.raises(ValueError, match="one logit"):
        BitErrorRate()(bits, logits[:, :1])


def test_the_bit_error_rate_reads_probabilities_too():
    assert float(BitErrorRate()(np.array([[0, 1, 1, 0]]), np.array([[0.1, 0.9, 0.4, 0.2]]))) == 0.25
