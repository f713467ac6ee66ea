import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from keras_noma_papr import OFDMLink, RAPPAmplifier, evaluation, plots


def test_error_rates_leave_out_points_without_errors():
    def link(bits, snr_db):
        return bits * (snr_db > 5)

    result = evaluation.error_rates(link, [0, 4, 8], 50, num_bits=(2, 2), progress=False)
    ax = Figure().subplots()
    assert plots.error_rates({"mine": result}, ax) is ax
    assert [line.get_label() for line in ax.lines] == ["mine, user 0", "mine, user 1"]
    np.testing.assert_array_equal(ax.lines[1].get_xydata().T, [[0, 4], result.user_ber[:2, 1]])


def test_later_curves_take_new_colours():
    link, ax = OFDMLink(num_subcarriers=8), Figure().subplots()
    result = evaluation.papr_ccdf(link, 1000)
    plots.papr_ccdf([result.named("a"), result], plots.papr_ccdf(result, ax))
    assert len({line.get_color() for line in ax.lines}) == 3
    assert ax.lines[0].get_ydata().min() >= 0.01
    assert plots.spectrum(evaluation.spectrum(link, 100), ax).lines[-1].get_xdata().max() == 1.5
    with pytest.raises(TypeError, match="Spectrum"):
        plots.spectrum(result, ax)


@pytest.mark.slow
def test_importing_the_package_adds_no_heavy_module_to_keras():
    script = (
        "import sys, keras; before = set(sys.modules); import keras_noma_papr; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    added = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "keras_noma_papr" in added
    assert not {"matplotlib", "sionna", "pandas", "scipy"} & set(added)


def test_the_axis_says_which_snr_it_shows():
    link = OFDMLink(amplifier=RAPPAmplifier(saturation=10))
    result = evaluation.error_rates(link, [-15, -12], 20, progress=False)
    ax = plots.error_rates(result, rate="bler")
    assert "Peak SNR" in ax.get_xlabel()
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[[5, 8], result.bler])
