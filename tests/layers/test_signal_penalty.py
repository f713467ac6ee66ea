import keras
import pytest

from keras_noma_papr import ACPRLoss, PAPRLoss, SignalPenalty
from tests import signals
from tests.harness import LayerContract
from tests.signals import as_iq, gaussian


class TestPenalty(LayerContract):
    def make(self):
        return SignalPenalty(ACPRLoss(oversampling=3, target_db=-30, weight=0.1))


def test_weight_changes_without_recompiling_and_is_saved(tmp_path):
    loss, x = PAPRLoss(weight=1), gaussian(8, 16)
    model = LayerContract.sequential(SignalPenalty(loss), as_iq(x))
    model.compile(loss="mse")
    for weight in (0.5, 0.25):
        loss.weight = weight
        value = model.evaluate(as_iq(x), as_iq(x), verbose=0)
        assert value == pytest.approx(weight * signals.papr(x).mean(), rel=1e-5)
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").layers[0].loss.weight == 0.25


def test_needs_a_loss_instance():
    with pytest.raises(TypeError, match="`loss`"):
        SignalPenalty(PAPRLoss)
