import runpy
import sys
from pathlib import Path

import pytest

from keras_noma_papr import evaluation


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    """Runs an example with `--quick` into `tmp_path`, and returns its results."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, "--quick", "--out", str(tmp_path), *arguments])
        runpy.run_path(str(Path(__file__).parents[2] / "examples" / name), run_name="__main__")
        return evaluation.load(tmp_path / "results.json")

    return run
