import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_noma_papr import ACPRLoss, PAPRLoss, RAPPAmplifier
from tests import signals
from tests.harness import LayerContract
from tests.signals import as_iq, gaussian, gradient


def distorted(count=72, oversampling=4, prefix=0):
    symbols = signals.modulate(gaussian(2, 8, count), oversampling, prefix)
    return signals.rapp(symbols).astype("complex64")


@given(st.sampled_from([5, 12, 72, 201]), st.integers(3, 5), st.integers(0, 4))
def test_match_numpy_and_leave_the_prefix_out(count, oversampling, prefix):
    x = distorted(count, oversampling, prefix)
    body = x[..., oversampling * prefix :]
    for form in (x, as_iq(x)):
        papr = PAPRLoss(0.5, oversampling, prefix)(None, form)
        assert float(papr) == pytest.approx(0.5 * signals.papr(body).mean(), rel=1e-5)
        acpr = ACPRLoss(oversampling, prefix, target_db=-50, weight=2)(None, form)
        assert float(acpr) == pytest.approx(2 * (signals.acpr_db(body, count) + 50), abs=1e-3)


@pytest.mark.parametrize("side", [-1, 1])
def test_acpr_takes_the_worse_band(side):
    turns = np.arange(32) / 32
    x = (
        1
        + 0.1 * np.exp(2j * np.pi * side * 8 * turns)
        + 0.01 * np.exp(-2j * np.pi * side * 8 * turns)
    )
    assert float(ACPRLoss()(None, x[None].astype("complex64"))) == pytest.approx(25, abs=1e-3)


def test_acpr_stops_pushing_once_met():
    loss, x = ACPRLoss(target_db=-10), as_iq(distorted())
    assert float(loss(None, x)) == 0
    assert not gradient(lambda x: loss(None, x), x).any()


@pytest.mark.parametrize("loss", [PAPRLoss, ACPRLoss])
class TestBoth:
    @pytest.mark.parametrize("scale", [0, 1e-12, 1e-6, 1e6])
    def test_finite_gradients(self, loss, scale):
        assert np.isfinite(gradient(lambda x: loss()(None, x), scale * as_iq(distorted()))).all()

    def test_nan_stays_nan(self, loss):
        assert np.isnan(float(loss()(None, np.nan * distorted())))

    def test_in_compile_on_complex_output(self, loss, tmp_path):
        x = gaussian(8, 24)
        model = LayerContract.sequential(RAPPAmplifier(), x)
        model.compile(loss=loss(weight=0.3))
        model.save(tmp_path / "model.keras")
        value = keras.saving.load_model(tmp_path / "model.keras").evaluate(x, x, verbose=0)
        assert value == pytest.approx(0.3 * float(loss()(None, signals.rapp(x))), rel=1e-4)


def test_wrong_arguments():
    with pytest.raises(ValueError, match="oversampling=2"):
        ACPRLoss(oversampling=2)
    with pytest.raises(ValueError, match="negative"):
        ACPRLoss(target_db=45)
    with pytest.raises(ValueError, match="weight=-1"):
        PAPRLoss(weight=-1)
    with pytest.raises(ValueError, match="30 samples"):
        ACPRLoss()(None, gaussian(2, 30))
