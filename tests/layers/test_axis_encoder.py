import numpy as np
import pytest

import keras_noma_papr as knp
from keras_noma_papr import evaluation
from keras_noma_papr.layers.noma.axis_encoder import AxisEncoder
from tests.harness import LayerContract
from tests.signals import gaussian, numpy


class TestAxisEncoder(LayerContract):
    def make(self):
        return AxisEncoder(knp.PowerDomain(), (2, 3), 1)

    def example(self):
        return np.random.default_rng(0).integers(4, size=(6, 2)).astype("int32")


@pytest.mark.parametrize("detector", [knp.ExactMAP(), knp.HardSIC()])
@pytest.mark.parametrize("recipe", [knp.PowerDomain((0.04, 0.2, 0.76)), knp.OrthogonalAccess()])
def test_axis_by_axis_equals_the_whole_table(recipe, detector):
    table, axes = recipe.encoder((3, 1, 4), 2), AxisEncoder(recipe, (3, 1, 4), 2)
    messages = np.random.default_rng(0).integers([8, 2, 16], size=(50, 3))
    np.testing.assert_allclose(numpy(axes(messages)), numpy(table(messages)), atol=1e-6)
    for user in range(3):
        ours, whole = (
            numpy(detector.receiver(own, user, output="bits")(gaussian(50, 2), noise_power=0.4))
            for own in (axes, table)
        )
        np.testing.assert_allclose(ours, whole, atol=1e-3)


def test_three_qpsk_users_in_turn_have_the_ber_of_64_qam():
    link = knp.NOMALink((6, 6, 6), 3, knp.OrthogonalAccess(), knp.ExactMAP(), (20, 18, 16))
    result = evaluation.error_rates(link, [20], 100_000, progress=False)
    np.testing.assert_allclose(result.user_ber[0], evaluation.qam_ber([20, 18, 16], 6), rtol=0.05)


def test_a_block_with_too_few_axes_is_told_a_longer_one():
    with pytest.raises(ValueError, match=r"bits_per_user=\(6, 6, 6\) and num_symbols=3"):
        knp.NOMALink((2, 2, 2), 1, knp.OrthogonalAccess(), snr_db=(30, 20, 10))
