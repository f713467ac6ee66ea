"""Keras callbacks."""

from keras_noma_papr.callbacks.gradual_loss_scheduler import GradualLossScheduler

__all__ = ["GradualLossScheduler"]
