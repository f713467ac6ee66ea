"""The package installs, and works away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from keras_noma_papr import presets

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]

USE = """
import sys
sys.path.insert(0, sys.argv[1])
import keras_noma_papr as knp
assert knp.__file__.startswith(sys.argv[1]), knp.__file__
assert "sionna" not in sys.modules
link = knp.OFDMLink(snr_db=40, input_backoff_db=10)
assert knp.evaluation.error_rates(link, [40], 10, progress=False).ber[0] == 0
print(knp.presets.names())
"""


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installs_and_works(route, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "keras_noma_papr", source / "keras_noma_papr")
    for name in (
        ".gitignore",
        "LICENSE",
        "README.md",
        "pyproject.toml",
        "setup.cfg",
        "keras_noma_papr_cli.py",
    ):
        shutil.copy(ROOT / name, source)
    if route == "wheel":  # by way of the source distribution, which must also be complete
        run(sys.executable, "-m", "build", cwd=source)
        [requirement] = source.glob("dist/*.whl")
    else:
        author = "-c", "user.name=test", "-c", "user.email=test@example.com"
        for arguments in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "."]):
            run("git", *arguments, cwd=source)
        requirement = f"git+{source.as_uri()}"
    install = "-m", "pip", "install", "--no-deps", "--target", site
    run(sys.executable, *install, requirement, cwd=tmp_path)

    def files(folder):
        kept = (".py", ".keras", ".typed")
        return {path.relative_to(folder) for path in folder.rglob("*") if path.suffix in kept}

    assert files(site / "keras_noma_papr") == files(ROOT / "keras_noma_papr")
    assert run(sys.executable, "-I", "-c", USE, site, cwd=tmp_path).strip() == str(presets.names())
    if route == "wheel":
        check_the_command(site, tmp_path)


def check_the_command(site, folder):
    def knp(*arguments, **variables):
        environment = os.environ | {"PYTHONPATH": str(site)} | variables
        command = sys.executable, site / "bin" / "knp", *arguments
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    asked = knp("measure", "--help", PYTHONPROFILEIMPORTTIME="1")
    assert "--sample-rate" in asked.stdout
    assert not re.search(r"\| +(keras|numpy)$", asked.stderr, re.MULTILINE)
    np.save(folder / "tone.npy", 0.1 * np.exp(1j * np.arange(5000)))
    measured = knp("measure", "tone.npy", "--sample-rate", "1e6", "--json")
    assert json.loads(measured.stdout)["spectrum"]["output_backoff_db"] == pytest.approx(20)
    assert not measured.stderr
