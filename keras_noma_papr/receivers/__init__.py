"""From samples to logits: estimators, detectors and the receivers that hold them."""

from keras_noma_papr.receivers.detectors import ExactMAP, HardSIC, SICNet

__all__ = ["ExactMAP", "HardSIC", "SICNet"]
