"""The package installs, and works away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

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
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml", "setup.cfg"):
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
