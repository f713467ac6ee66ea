"""Running experiments: training to a specification, sweeps, and runs that resume."""

from keras_noma_papr.design.carrier_training import fine_tune_for_carrier
from keras_noma_papr.design.classical import tune_classical
from keras_noma_papr.design.noma_trade_off import TradeOff, noma_trade_off
from keras_noma_papr.design.noma_training import (
    NOMAReport,
    noma_to_specification,
    pretrain_users,
    retrainer,
    train_noma,
)
from keras_noma_papr.design.run_folder import RunFolder
from keras_noma_papr.design.specification import Specification, Verdict
from keras_noma_papr.design.sweeps import combinations, sweep
from keras_noma_papr.design.training import train_to_specification
from keras_noma_papr.design.transmitter_only import train_transmitter

__all__ = [
    "NOMAReport",
    "RunFolder",
    "Specification",
    "TradeOff",
    "Verdict",
    "combinations",
    "fine_tune_for_carrier",
    "noma_to_specification",
    "noma_trade_off",
    "pretrain_users",
    "retrainer",
    "sweep",
    "train_noma",
    "train_to_specification",
    "train_transmitter",
    "tune_classical",
]
