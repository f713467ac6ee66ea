"""Single OFDM symbols that fill their FFT. Like the transforms, these answer in kind."""

from keras_noma_papr.backend.compilation import outside_torch_compile
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import signal_shape


@outside_torch_compile
def modulate(subcarriers: Tensor, oversampling: int, cyclic_prefix: int = 0) -> Tensor:
    """`[..., N, 2]` subcarriers to `[..., L * (N + cp), 2]` samples of the same power."""
    framing = Framing(oversampling, cyclic_prefix).for_subcarriers(signal_shape(subcarriers))
    return framing.modulate(subcarriers)


@outside_torch_compile
def demodulate(signal: Tensor, oversampling: int, cyclic_prefix: int = 0) -> Tensor:
    """The inverse of `modulate`. It drops the prefix and all that lies outside the band."""
    return Framing(oversampling, cyclic_prefix).for_samples(signal_shape(signal)).demodulate(signal)


def remove_prefix(signal: Tensor, oversampling: int, cyclic_prefix: int) -> Tensor:
    return Framing(oversampling, cyclic_prefix).for_samples(signal_shape(signal)).symbols(signal)
