"""The layers that know how an OFDM symbol is framed."""

from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import SignalLayer
from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.iq import Shape
from keras_noma_papr.ops.ofdm import count_samples, count_subcarriers, demodulate, modulate

__all__ = ["BandPassFilter", "OFDMDemodulator", "OFDMModulator"]


class _FramedLayer(SignalLayer):
    def __init__(self, oversampling: int = 4, cyclic_prefix: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.oversampling, self.cyclic_prefix = checks.framing(oversampling, cyclic_prefix)


@register
class OFDMModulator(_FramedLayer):
    """Subcarriers `[..., N]` to one OFDM symbol `[..., L * (N + cp)]` of the same power.

    `x[n] = sum over k of X[k] exp(2j pi (k - N // 2) n / (L N)) / sqrt(N)`, which is Eq. 1 of
    Huleihel et al. with DC at index `N // 2`. At `oversampling=1` it equals Sionna's modulator.

    Args:
        oversampling: `L`, samples per subcarrier. 4 is enough to see the peaks.
        cyclic_prefix: `cp`, in samples before oversampling.

    >>> OFDMModulator(oversampling=4, cyclic_prefix=6)(np.ones((8, 72), "complex64")).shape[-1]
    312
    """

    def call(self, signal: Tensor) -> Tensor:
        return modulate(signal, self.oversampling, self.cyclic_prefix)

    def output_signal_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], count_samples(shape, self.oversampling, self.cyclic_prefix))


@register
class OFDMDemodulator(_FramedLayer):
    """One OFDM symbol `[..., L * (N + cp)]` to its subcarriers `[..., N]`.

    The inverse of the `OFDMModulator` with the same arguments. It drops the prefix and all that
    lies outside the band.

    >>> OFDMDemodulator(oversampling=4)(np.ones((8, 288), "complex64")).shape[-1]
    72
    """

    def call(self, signal: Tensor) -> Tensor:
        return demodulate(signal, self.oversampling, self.cyclic_prefix)

    def output_signal_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], count_subcarriers(shape, self.oversampling, self.cyclic_prefix))


@register
class BandPassFilter(_FramedLayer):
    """A rectangular filter as wide as the subcarriers, on one symbol `[..., L * (N + cp)]`.

    Takes the arguments of `OFDMModulator`. The prefix is rebuilt from the filtered symbol.

    >>> out_of_band = np.array([[1, -1] * 8], "complex64")
    >>> bool(np.abs(BandPassFilter(oversampling=4)(out_of_band)).max() < 1e-6)
    True
    """

    def call(self, signal: Tensor) -> Tensor:
        framing = self.oversampling, self.cyclic_prefix
        return modulate(demodulate(signal, *framing), *framing)

    def output_signal_shape(self, shape: Shape) -> Shape:
        count_subcarriers(shape, self.oversampling, self.cyclic_prefix)
        return shape
