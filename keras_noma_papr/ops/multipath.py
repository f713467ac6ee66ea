"""Multipath channels, in time and in frequency."""

from keras import ops

from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.ops.fourier import dft, inverse_dft
from keras_noma_papr.ops.iq import multiply


def convolve(x: Tensor, taps: Tensor) -> Tensor:
    """`y[t] = sum over l of taps[l] x[t - l]`, from silence, for as many samples as `x` has."""
    length = x.shape[-2]
    size = 1 << (length + taps.shape[-2] - 2).bit_length()
    spectrum = multiply(dft(_padded(x, size)), frequency_response(taps, size))
    return inverse_dft(spectrum)[..., :length, :]


def frequency_response(taps: Tensor, num_subcarriers: int, oversampling: int = 1) -> Tensor:
    """The gains `[..., N, 2]` that taps `[..., L, 2]` give the subcarriers of an OFDM symbol."""
    size = num_subcarriers * oversampling
    if taps.shape[-2] > size:
        raise ValueError(
            f"Expected `taps` to be no longer than the symbol's {size} samples. "
            f"Received: {taps.shape[-2]} taps"
        )
    return dft(_padded(taps, size), num_subcarriers, scale=1.0)


def _padded(x: Tensor, size: int) -> Tensor:
    return ops.pad(x, [(0, 0)] * (len(x.shape) - 2) + [(0, size - x.shape[-2]), (0, 0)])
