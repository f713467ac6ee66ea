"""Keras layers, losses and callbacks for learned downlink NOMA and low-PAPR OFDM."""

from keras_noma_papr import (
    callbacks,
    captures,
    design,
    evaluation,
    layers,
    links,
    losses,
    metrics,
    optimizers,
    plots,
    presets,
    receivers,
    standards,
    transmitters,
    waveforms,
)
from keras_noma_papr import ops as ops
from keras_noma_papr.callbacks import *
from keras_noma_papr.layers import *
from keras_noma_papr.links import *
from keras_noma_papr.losses import *
from keras_noma_papr.metrics import *
from keras_noma_papr.ops import Framing
from keras_noma_papr.optimizers import *
from keras_noma_papr.receivers import *
from keras_noma_papr.transmitters import *
from keras_noma_papr.waveforms import *

__all__ = ["Framing", "captures", "design", "evaluation", "plots", "presets", "standards"]
__all__ += callbacks.__all__
__all__ += layers.__all__
__all__ += links.__all__
__all__ += losses.__all__
__all__ += metrics.__all__
__all__ += optimizers.__all__
__all__ += receivers.__all__
__all__ += transmitters.__all__
__all__ += waveforms.__all__
