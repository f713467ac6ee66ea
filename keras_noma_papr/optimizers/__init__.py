"""Optimizers for small networks that must reach a precise optimum."""

from keras_noma_papr.optimizers.kronecker_whitening import KroneckerWhitening

__all__ = ["KroneckerWhitening"]
