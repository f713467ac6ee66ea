from typing import Any

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import AN_AMPLIFIER, Amplifier
from keras_noma_papr.layers.predistorters.inverse import Predistorter
from keras_noma_papr.ops.blocks import reach_of
from keras_noma_papr.ops.iq import in_form_of, to_iq


@register
class PredistortedAmplifier(Amplifier):
    """An amplifier behind its predistorter, as one amplifier for any link.

    Args:
        amplifier: Back-off still counts from its saturation.
        predistorter: By default `Predistorter(amplifier)`, which knows the amplifier exactly. Any
            Keras layer from I/Q samples `[B, T, 2]` to the same works, and its weights train with
            the model around it. It is taken to have memory, unless it sets `has_memory = False`.

    >>> link = OFDMLink(amplifier=PredistortedAmplifier(SalehAmplifier()), input_backoff_db=9)
    """

    def __init__(
        self, amplifier: Amplifier, predistorter: keras.Layer | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.amplifier = checks.instance("amplifier", amplifier, Amplifier, AN_AMPLIFIER)
        predistorter = Predistorter(amplifier) if predistorter is None else predistorter
        self.predistorter = checks.instance("predistorter", predistorter, keras.Layer, "a layer")
        own_rate = getattr(predistorter, "sample_rate", None)
        if len(rates := {amplifier.sample_rate, own_rate} - {None}) > 1:
            what = f"made at the amplifier's sample rate, {amplifier.sample_rate}"
            raise ValueError(checks.expected("predistorter", what, own_rate))
        self.sample_rate = next(iter(rates), None)
        self.has_memory = amplifier.has_memory or getattr(predistorter, "has_memory", True)
        self.reach = reach_of(amplifier) + reach_of(predistorter)
        self.saturation, self.input_saturation = amplifier.saturation, amplifier.input_saturation
        if not predistorter.built:  # a file's weights are loaded before any call
            predistorter(keras.KerasTensor((None, None, 2)))

    def call(self, signal: Tensor) -> Tensor:
        return in_form_of(signal, self.amplify(to_iq(signal)))  # not every layer can be fused

    def amplify(self, x: Tensor) -> Tensor:
        rows = ops.reshape(x, (-1, *ops.shape(x)[-2:]))
        sent = ops.cast(self.predistorter(rows), "float32")
        if tuple(sent.shape[1:]) != tuple(rows.shape[1:]):
            what = f'a layer that keeps the shape {tuple(rows.shape)}, as `padding="same"` does'
            raise ValueError(checks.expected("predistorter", what, tuple(sent.shape)))
        return self.amplifier(ops.reshape(sent, ops.shape(x)))
