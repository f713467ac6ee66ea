"""From samples to logits: estimators, detectors and the receivers that hold them."""

from keras_noma_papr.receivers.cancellation import DecisionAided
from keras_noma_papr.receivers.detectors import ExactMAP, HardSIC, SICNet
from keras_noma_papr.receivers.estimators import LMMSE, Estimator, LeastSquares

__all__ = ["LMMSE", "DecisionAided", "Estimator", "ExactMAP", "HardSIC", "LeastSquares", "SICNet"]
