"""Running experiments: training to a specification, sweeps, and runs that resume."""

from keras_noma_papr.design.classical import tune_classical
from keras_noma_papr.design.noma_trade_off import TradeOff, noma_trade_off, retrainer
from keras_noma_papr.design.noma_training import (
    NOMAReport,
    noma_to_specification,
    pretrain_users,
    train_noma,
)
from keras_noma_papr.design.precoding import train_precoder, tune_precoder
from keras_noma_papr.design.rivals import classical_rivals
from keras_noma_papr.design.slots import train_for_slot
from keras_noma_papr.design.specification import Specification
from keras_noma_papr.design.training import fine_tune_for_carrier, train_to_specification
from keras_noma_papr.design.transmitter_only import train_transmitter
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.runs.sweeps import combinations, sweep

__all__ = [
    "NOMAReport",
    "RunFolder",
    "Specification",
    "TradeOff",
    "classical_rivals",
    "combinations",
    "fine_tune_for_carrier",
    "noma_to_specification",
    "noma_trade_off",
    "pretrain_users",
    "retrainer",
    "sweep",
    "train_for_slot",
    "train_noma",
    "train_precoder",
    "train_to_specification",
    "train_transmitter",
    "tune_classical",
    "tune_precoder",
]
