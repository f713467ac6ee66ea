"""Running experiments: training to a specification, sweeps, and runs that resume."""

from keras_noma_papr.design.run_folder import RunFolder
from keras_noma_papr.design.sweeps import combinations, sweep

__all__ = ["RunFolder", "combinations", "sweep"]
