"""Experiments that resume: their folders, and sweeps."""

from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.runs.sweeps import combinations, sweep

__all__ = ["RunFolder", "combinations", "sweep"]
