from pathlib import Path

import keras

from keras_noma_papr import checks
from keras_noma_papr.links.link import Link

FOLDER = Path(__file__).parent


def names() -> list[str]:
    """The names that `load` takes."""
    return sorted(path.stem for path in FOLDER.glob("*.keras"))


def load(name: str) -> Link:
    """A trained, calibrated and compiled link."""
    return keras.saving.load_model(FOLDER / f"{checks.one_of('name', name, names())}.keras")
