from pathlib import Path

import keras

from keras_noma_papr import checks
from keras_noma_papr.design.specification import Specification
from keras_noma_papr.links.link import Link
from keras_noma_papr.presets.recipes.learned_waveforms import RECIPES

FOLDER = Path(__file__).parent


def names() -> list[str]:
    """The names that `load` takes."""
    return sorted(path.stem for path in FOLDER.glob("*.keras"))


def load(name: str) -> Link:
    """A trained, calibrated and compiled link."""
    return keras.saving.load_model(FOLDER / f"{checks.one_of('name', name, names())}.keras")


def closest(specification: Specification, bits_per_symbol: int = 2) -> str | None:
    """The learned waveform for this rate, or else for this QAM, whose ACPR limit is nearest.

    >>> presets.closest(design.Specification(acpr_db=-30))
    'qpsk72-acpr28'
    """
    distances = {
        name: abs(recipe.specification.acpr_db - specification.acpr_db)
        for name, recipe in RECIPES.items()
        if recipe.specification.rate == specification.rate
        and (specification.rate or recipe.bits_per_symbol == bits_per_symbol)
    }
    return min(distances, key=distances.__getitem__, default=None)
