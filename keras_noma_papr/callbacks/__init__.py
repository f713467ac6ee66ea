"""Keras callbacks."""

from keras_noma_papr.callbacks.adaptive_multipliers import AdaptiveMultipliers
from keras_noma_papr.callbacks.adaptive_user_weights import AdaptiveUserWeights
from keras_noma_papr.callbacks.gradual_loss_scheduler import GradualLossScheduler

__all__ = ["AdaptiveMultipliers", "AdaptiveUserWeights", "GradualLossScheduler"]
