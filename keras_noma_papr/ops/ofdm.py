"""OFDM symbols with oversampling and a cyclic prefix. Like the transforms, these answer in kind."""

from keras_noma_papr.ops.backend import Tensor
from keras_noma_papr.ops.fourier import dft, inverse_dft
from keras_noma_papr.ops.iq import Shape, is_complex, signal_length, signal_shape

__all__ = ["demodulate", "modulate", "remove_prefix"]


def count_samples(shape: Shape, oversampling: int, cyclic_prefix: int) -> int:
    """The length of the symbol that subcarriers of this shape become."""
    num_subcarriers = signal_length(shape)
    if cyclic_prefix > num_subcarriers:
        raise ValueError(
            f"Expected `cyclic_prefix` to be at most the {num_subcarriers} subcarriers; it is "
            f"counted before oversampling. Received: cyclic_prefix={cyclic_prefix}"
        )
    return oversampling * (num_subcarriers + cyclic_prefix)


def count_subcarriers(shape: Shape, oversampling: int, cyclic_prefix: int) -> int:
    """The number of subcarriers in a symbol of this shape."""
    length = signal_length(shape)
    num_subcarriers = length // oversampling - cyclic_prefix
    if length % oversampling or num_subcarriers < max(1, cyclic_prefix):
        raise ValueError(
            "Expected `signal` to have `oversampling * (subcarriers + cyclic_prefix)` samples; "
            f"use the modulator's arguments here. Received: {length} samples, "
            f"oversampling={oversampling}, cyclic_prefix={cyclic_prefix}"
        )
    return num_subcarriers


def modulate(subcarriers: Tensor, oversampling: int, cyclic_prefix: int = 0) -> Tensor:
    """`[..., N, 2]` subcarriers to `[..., L * (N + cp), 2]` samples of the same power."""
    count_samples(signal_shape(subcarriers), oversampling, cyclic_prefix)
    count = signal_length(signal_shape(subcarriers))
    return inverse_dft(subcarriers, oversampling * count, count**-0.5, oversampling * cyclic_prefix)


def demodulate(signal: Tensor, oversampling: int, cyclic_prefix: int = 0) -> Tensor:
    """The inverse of `modulate`. It drops the prefix and all that lies outside the band."""
    count = count_subcarriers(signal_shape(signal), oversampling, cyclic_prefix)
    symbol = remove_prefix(signal, oversampling, cyclic_prefix)
    return dft(symbol, count, scale=count**-0.5 / oversampling)


def remove_prefix(signal: Tensor, oversampling: int, cyclic_prefix: int) -> Tensor:
    if cyclic_prefix == 0:
        return signal
    count_subcarriers(signal_shape(signal), oversampling, cyclic_prefix)
    start = oversampling * cyclic_prefix
    return signal[..., start:] if is_complex(signal) else signal[..., start:, :]
