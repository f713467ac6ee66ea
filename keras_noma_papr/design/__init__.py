"""Running experiments: training to a specification, sweeps, and runs that resume."""

from keras_noma_papr.design.run_folder import RunFolder
from keras_noma_papr.design.specification import Specification, Verdict
from keras_noma_papr.design.sweeps import combinations, sweep
from keras_noma_papr.design.training import train_to_specification

__all__ = [
    "RunFolder",
    "Specification",
    "Verdict",
    "combinations",
    "sweep",
    "train_to_specification",
]
