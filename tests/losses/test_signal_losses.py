import functools

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_noma_papr import (
    ACPR,
    PAPR,
    ACLRLoss,
    ACPRLoss,
    PAPRLoss,
    RAPPAmplifier,
    evaluation,
    standards,
)
from tests import signals
from tests.harness import LayerContract
from tests.signals import as_iq, gaussian, gradient


def distorted(count=72, oversampling=4, prefix=0):
    symbols = signals.modulate(gaussian(2, 1, 1, 8, count), oversampling, prefix)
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
    assert float(ACPRLoss(4)(None, x[None].astype("complex64"))) == pytest.approx(25, abs=1e-3)


def test_acpr_stops_pushing_once_met():
    loss, x = ACPRLoss(4, target_db=-10), as_iq(distorted())
    assert float(loss(None, x)) == 0
    assert not gradient(lambda x: loss(None, x), x).any()


@pytest.mark.parametrize("loss", [PAPRLoss, functools.partial(ACPRLoss, 4)])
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


def four_antennas(*acprs_db):
    """`[batch, antennas, samples]`, each with one tone in the band and one beside it."""
    leak = np.exp(2j * np.pi * 8 * np.arange(32) / 32)
    return np.stack([1 + 10 ** (db / 20) * leak for db in acprs_db])[None].astype("complex64")


@pytest.mark.backends
def test_the_worst_antenna_counts():
    x = four_antennas(-50, -29, -50, -50)
    for signal in (
        x,
        x[:, None],
        x[:, None, :, None],
        x * np.array([9, 1, 9, 0], "float32")[:, None],
    ):
        assert float(ACPRLoss(4, target_db=-30)(None, signal)) == pytest.approx(1, abs=1e-3)
        assert float(ACPR(4)(None, signal)) == pytest.approx(-29, abs=1e-3)
    pooled = signals.acpr_db(x, 8)
    assert float(ACPR(4, antenna_axes=())(None, x)) == pytest.approx(pooled, abs=1e-3)
    result = evaluation.spectrum(
        lambda b: np.repeat(x, len(b), 0), 4, num_bits=2**16, oversampling=4
    )
    assert result.acpr_db == pytest.approx(-29, abs=1e-3)
    aclr = ACLRLoss(standards.NRCarrier(), oversampling=4)
    assert float(aclr(None, x)) == pytest.approx(float(aclr(None, x[:, 1])), abs=1e-3)


@pytest.mark.backends
def test_a_muted_antenna_has_no_papr():
    live = signals.modulate(gaussian(50, 12)).astype("complex64")
    x, expected = np.stack([live, 0 * live], axis=1), signals.papr(live)
    assert float(PAPRLoss()(None, x)) == pytest.approx(expected.mean(), rel=1e-5)
    assert float(PAPR()(None, x)) == pytest.approx(10 * np.log10(expected.mean()), abs=1e-4)
    result = evaluation.papr_ccdf(lambda _: x, 50, num_bits=2**17 // 50)
    assert result.at(0.5) == pytest.approx(10 * np.log10(np.median(expected)), abs=0.1)


@pytest.mark.backends
def test_a_dead_transmitter_scores_worst():
    silence = np.zeros((4, 2, 288), "complex64")
    assert float(PAPRLoss()(None, silence)) == 288
    assert float(ACPRLoss(4)(None, silence)) == pytest.approx(45)
    assert np.isnan([float(metric(None, silence)) for metric in (PAPR(), ACPR(4))]).all()
    for measure in (evaluation.papr_ccdf, evaluation.spectrum):
        with pytest.raises(ValueError, match="only zeros"):
            measure(lambda _: silence, 4, num_bits=2**15, oversampling=4)


def test_wrong_arguments():
    with pytest.raises(ValueError, match="oversampling=2"):
        ACPRLoss(oversampling=2)
    with pytest.raises(ValueError, match="negative"):
        ACPRLoss(target_db=45)
    with pytest.raises(ValueError, match="weight=-1"):
        PAPRLoss(weight=-1)
    with pytest.raises(ValueError, match="30 samples"):
        ACPRLoss(4)(None, gaussian(2, 30))
