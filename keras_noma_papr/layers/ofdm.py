"""The layers that know how an OFDM symbol is framed."""

from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr.backend.graph import ancestors
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.framed import Framed, FramingSource, upstream_framing
from keras_noma_papr.layers.base import FramedLayer, SignalLayer
from keras_noma_papr.ops.fourier import centred
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import Shape, in_form_of, signal_shape, to_iq


class _OFDMLayer(Framed, SignalLayer):
    default_oversampling = 4

    def __init__(
        self,
        oversampling: int | None = None,
        cyclic_prefix: Any = None,
        *,
        framing: Framing | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.set_framing(oversampling, cyclic_prefix, framing)


@register
class OFDMModulator(_OFDMLayer, FramingSource):
    """Subcarriers `[..., N]` to one OFDM symbol `[..., L * (N + cp)]` of the same power.

    `x[n] = sum over k of X[k] exp(2j pi (k - N // 2) n / (L N)) / sqrt(N)`, which is Eq. 1 of
    Huleihel et al. with DC at index `N // 2`. At `oversampling=1` it equals Sionna's modulator.

    Args:
        oversampling: `L`, samples per subcarrier. The default of 4 is enough to see the peaks.
        cyclic_prefix: `cp`, in samples before oversampling; by default 0. One length per symbol
            joins `[..., symbols, N]` into one stream.
        framing: Instead of both, a `Framing`, which can also leave part of the FFT unused. The
            output then has the power of the used subcarriers.

    >>> OFDMModulator(oversampling=4, cyclic_prefix=6)(np.ones((8, 72), "complex64")).shape[-1]
    312
    """

    def call(self, signal: Tensor) -> Tensor:
        return self._sized(signal_shape(signal)).modulate(signal)

    def _sized(self, shape: Shape) -> Framing:
        return self.required_framing(shape).for_subcarriers(shape)

    def output_signal_shape(self, shape: Shape) -> Shape:
        framing = self._sized(shape)
        return (*shape[: -2 if framing.is_stream else -1], framing.num_samples)

    def output_framing(self, shape: Shape) -> Framing:
        return self.required_framing(shape).for_samples(shape)


@register
class OFDMDemodulator(_OFDMLayer, FramedLayer, FramingSource):
    """One OFDM symbol `[..., L * (N + cp)]` to its subcarriers `[..., N]`.

    The inverse of the `OFDMModulator` with the same arguments, which it takes from upstream where
    it can. It drops the prefix and all that lies outside the subcarriers.

    >>> OFDMDemodulator(oversampling=4)(np.ones((8, 288), "complex64")).shape[-1]
    72
    """

    def compute_output_spec(self, signal: Tensor, *args: Any, **kwargs: Any) -> Any:
        if upstream_framing(signal) is None:
            # The shape that it declares now must hold, whatever model is later put in front.
            is_behind_modulator = any(isinstance(x, OFDMModulator) for x, _ in ancestors(signal))
            self.settle(signal, may_use_default=not is_behind_modulator)
        return super().compute_output_spec(signal)

    def call(self, signal: Tensor) -> Tensor:
        self.look_upstream(self)
        return self.framing_of(signal).demodulate(signal)

    def output_signal_shape(self, shape: Shape) -> Shape:
        framing = self.required_framing(shape).for_samples(shape)
        symbols = (len(framing.prefixes),) if framing.is_stream else ()
        return (*shape[:-1], *symbols, framing.grid_size)


@register
class BandPassFilter(_OFDMLayer, FramedLayer):
    """A rectangular filter as wide as the used subcarriers, on each OFDM symbol.

    Takes the arguments of `OFDMDemodulator`. The prefix is rebuilt from the filtered symbol.

    >>> out_of_band = np.array([[1, -1] * 8], "complex64")
    >>> bool(np.abs(BandPassFilter(oversampling=4)(out_of_band)).max() < 1e-6)
    True
    """

    def call(self, signal: Tensor) -> Tensor:
        self.look_upstream(self)
        framing = self.framing_of(signal)
        subcarriers = framing.demodulate(signal)
        if framing.num_guard_carriers:
            is_used = np.isin(centred(framing.grid_size), framing.band)[:, None]
            used = ops.multiply(to_iq(subcarriers), is_used.astype("float32"))
            subcarriers = in_form_of(signal, used)
        return framing.modulate(subcarriers)

    def output_signal_shape(self, shape: Shape) -> Shape:
        self.required_framing(shape).for_samples(shape)
        return shape
