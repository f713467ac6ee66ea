import numpy as np
import pytest
from scipy import stats

from keras_noma_papr import BlockFading
from tests.harness import LayerContract
from tests.signals import numpy


class TestBlockFading(LayerContract):
    def make(self):
        return BlockFading(k_factor=1e14)


@pytest.mark.parametrize("k_factor", [0, 5])
def test_each_row_has_one_rician_gain(k_factor):
    channel = BlockFading(k_factor, return_response=True)
    y, h = map(numpy, channel(np.full((5000, 2, 3), 2j, "complex64")))
    np.testing.assert_allclose(y, 2j * h[..., :1] * np.ones(3), atol=1e-6)
    rice = stats.rice((2 * k_factor) ** 0.5, scale=(2 * k_factor + 2) ** -0.5)
    assert stats.kstest(np.abs(h[..., 0]).ravel(), rice.cdf).pvalue > 1e-3
    assert abs(np.corrcoef(np.abs(h[..., 0]).T)[0, 1]) < 0.05
