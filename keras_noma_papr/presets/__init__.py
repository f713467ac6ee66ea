"""Trained links that ship with the package, and the recipes that made them."""

from keras_noma_papr.presets.catalogue import load, names

__all__ = ["load", "names"]
