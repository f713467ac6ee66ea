"""Trained links that ship with the package, and the recipes that made them."""

from keras_noma_papr.presets.catalogue import closest, load, names

__all__ = ["closest", "load", "names"]
