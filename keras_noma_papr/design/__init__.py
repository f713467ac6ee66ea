"""Running experiments: training to a specification, sweeps, and runs that resume."""

from keras_noma_papr.design.run_folder import RunFolder

__all__ = ["RunFolder"]
