"""Running experiments: training to a specification, sweeps, and runs that resume."""

from keras_noma_papr.design.carrier_training import fine_tune_for_carrier
from keras_noma_papr.design.classical import tune_classical
from keras_noma_papr.design.run_folder import RunFolder
from keras_noma_papr.design.specification import Specification, Verdict
from keras_noma_papr.design.sweeps import combinations, sweep
from keras_noma_papr.design.training import train_to_specification
from keras_noma_papr.design.transmitter_only import train_transmitter

__all__ = [
    "RunFolder",
    "Specification",
    "Verdict",
    "combinations",
    "fine_tune_for_carrier",
    "sweep",
    "train_to_specification",
    "train_transmitter",
    "tune_classical",
]
