"""Files that TensorFlow wrote, in any release, give the same numbers on every backend today."""

import functools
import json

import keras
import numpy as np
import pytest

from keras_noma_papr import evaluation
from keras_noma_papr.backend.graph import find_layers
from tests.harness import needs_sionna
from tests.released import make

pytestmark = pytest.mark.backends

RELEASES = sorted(path.parent for path in make.FOLDER.glob("*/expected.npz"))


@functools.cache
def opened(release):
    name = "without_sionna" if keras.backend.backend() == "jax" else "every_layer"
    return keras.saving.load_model(release / f"{name}.keras")


def linearity(x, y):
    return np.mean([abs(np.corrcoef(a, b)[0, 1]) for a, b in zip(x, y, strict=True)])


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_outputs_and_training_are_as_recorded(release):
    if keras.backend.backend() == "jax" and release != RELEASES[0]:
        pytest.skip("JAX compiles each operation of each link, which takes minutes")
    model, record = opened(release), dict(np.load(release / "expected.npz"))
    for name in model.output:
        layer, x = model.get_layer(name), record[f"{name}/input"]
        [aspect] = [key for key in ("values", "signs", "power") if f"{name}/{key}" in record]
        found, recorded = make.observe(layer, x, aspect), record[f"{name}/{aspect}"]
        if (release.name, name) == ("0.1.0", "amplifiers_TestPredistorted"):  # it could diverge
            assert linearity(x, found) >= linearity(x, recorded) - 1e-4
        else:
            assert make.agree(found, recorded, aspect), name
    for name, loss in make.TRAINED.items():
        losses = make.training_losses(model.get_layer(name), record[f"{name}/input"], loss)
        np.testing.assert_allclose(losses, record[f"{name}/losses"], rtol=1e-3, err_msg=name)
        assert losses[-1] < 0.997 * losses[0]  # or the tolerance would hide a wrong step


@pytest.mark.slow
@needs_sionna
def test_no_public_layer_is_missing():
    saved = {type(x) for release in RELEASES for x in find_layers(opened(release), keras.Layer)}
    missing = set(make.public(keras.Layer)) - saved
    assert not missing, "Give each a LayerContract, and run `python -m tests.released.make`."


def test_results_of_format_1_open_with_their_values():
    path = make.FOLDER / "0.1.0" / "results.json"
    loaded = evaluation.load(path)
    for name, saved in json.loads(path.read_text()).items():
        del saved["kind"], saved["format_version"]
        assert saved.items() <= loaded[name].to_dict().items()
        assert len(loaded[name].table()) and str(loaded[name])
    assert loaded["comparison"]["b"]["acpr_db"] == pytest.approx(-25, abs=0.01)
    assert str(loaded["verdict"]).startswith("MISSED acpr_db: ACPR")
