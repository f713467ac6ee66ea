"""How OFDM symbols lie in a row of samples, and which of their bins are in use."""

import dataclasses
from typing import Any, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import Configurable, register
from keras_noma_papr.ops.fourier import centred, dft_bins, inverse_dft_bins
from keras_noma_papr.ops.iq import Shape, is_complex, signal_length, signal_shape

# So many samples of so many rows do not agree by chance, within this share of their energy.
PREFIX_SAMPLES, PREFIX_ROWS, PREFIX_MISMATCH = 4, 16, 1e-8


@register
@dataclasses.dataclass(frozen=True)
class Framing(Configurable):
    """The oversampling, the cyclic prefix and the occupied band of a signal.

    Give the same one as `framing=` to the modulator, the losses, the metrics and the channel.
    Sizes are counted before oversampling.

    Args:
        oversampling: `L`, samples per FFT bin.
        cyclic_prefix: One number if each row is one OFDM symbol. One per symbol if the symbols are
            joined into a stream, as Sionna's modulator joins them.
        fft_size: By default it follows from the length of the signal.
        num_subcarriers: The used subcarriers, around DC, if they do not fill the FFT. The
            modulator takes just these.
        num_guard_carriers: Instead, the empty subcarriers `(below, above)` of a resource grid. The
            modulator takes the whole grid.
        offset: The bins by which `num_subcarriers` are moved up from DC.

    >>> framing = Framing(4, cyclic_prefix=(10, 9), fft_size=128, num_subcarriers=72)
    >>> framing.num_samples, framing.band
    (1100, range(-36, 36))
    """

    oversampling: int
    cyclic_prefix: Any = 0
    fft_size: int | None = None
    num_subcarriers: int | None = None
    num_guard_carriers: Any = None
    offset: int = 0

    def __post_init__(self) -> None:
        checked = {
            "oversampling": checks.oversampling(self.oversampling),
            "cyclic_prefix": check_prefix(self.cyclic_prefix),
        }
        for name in ("fft_size", "num_subcarriers"):
            if getattr(self, name) is not None:
                checked[name] = checks.integer(name, getattr(self, name))
        if self.num_guard_carriers is not None:
            what = "a pair (below, above), and `num_subcarriers` to be left out"
            guards = checks.sequence("num_guard_carriers", self.num_guard_carriers, what)
            if len(guards) != 2 or self.num_subcarriers is not None:
                raise ValueError(checks.expected("num_guard_carriers", what, guards))
            guards = tuple(checks.integer("num_guard_carriers", count, 0) for count in guards)
            checked["num_guard_carriers"] = guards
        reach = (self.fft_size or 0) if self.num_subcarriers else 0
        checked["offset"] = checks.integer("offset", self.offset, -reach, reach)
        vars(self).update(checked)
        room = (self.fft_size or 0) - 2 * abs(self.offset)
        if self.fft_size is not None and not 0 < len(self.band) <= room:
            what = f"large enough for the subcarriers and guard carriers of {self}"
            raise ValueError(checks.expected("fft_size", what, self.fft_size))
        if self.fft_size is not None and max(self.prefixes) > self.fft_size:
            what = f"at most the {self.fft_size} subcarriers; it is counted before oversampling"
            raise ValueError(checks.expected("cyclic_prefix", what, self.cyclic_prefix))

    @classmethod
    def from_sionna(cls, resource_grid: Any, oversampling: int, cyclic_prefix: Any = None) -> Self:
        """That of a Sionna `ResourceGrid`, with its symbols joined into a stream.

        `cyclic_prefix` replaces the grid's own: one length, or one per symbol, as NR has them.
        """
        prefix = resource_grid.cyclic_prefix_length if cyclic_prefix is None else cyclic_prefix
        prefixes = np.broadcast_to(prefix, resource_grid.num_ofdm_symbols)
        guards = resource_grid.num_guard_carriers
        return cls(oversampling, prefixes, int(resource_grid.fft_size), num_guard_carriers=guards)

    @property
    def is_stream(self) -> bool:
        return isinstance(self.cyclic_prefix, tuple)

    @property
    def prefixes(self) -> tuple[int, ...]:
        return self.cyclic_prefix if self.is_stream else (self.cyclic_prefix,)

    @property
    def _bins(self) -> int:
        if self.fft_size is None:
            raise ValueError(f"Expected a framing with an `fft_size`. Received: {self}")
        return self.fft_size

    @property
    def symbol_size(self) -> int:
        """The samples in a symbol without its prefix."""
        return self.oversampling * self._bins

    @property
    def num_samples(self) -> int:
        """The samples in a row."""
        return sum(self.symbol_size + self.oversampling * prefix for prefix in self.prefixes)

    @property
    def grid_size(self) -> int:
        """The last axis of what the modulator takes and the demodulator gives."""
        return self.num_subcarriers or self._bins

    @property
    def grid_bins(self) -> range:
        """Their frequency indices, with DC at 0."""
        start = centred(self.grid_size).start + self.offset
        return range(start, start + self.grid_size)

    @property
    def band(self) -> range:
        """The frequency indices of the occupied band, with DC at 0."""
        below, above = self.num_guard_carriers or (0, 0)
        return range(self.grid_bins.start + below, self.grid_bins.stop - above)

    @property
    def band_share(self) -> float:
        """The occupied band over the sample rate."""
        if self.fft_size is None and not (self.num_subcarriers or self.num_guard_carriers):
            return 1 / self.oversampling
        return len(self.band) / self.symbol_size

    def describes_the_same(self, other: Self) -> bool:
        """Whether both put the same symbols on the same band. Both must have an `fft_size`."""
        names = "oversampling", "prefixes", "fft_size", "band"
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def for_samples(self, shape: Shape) -> Self:
        """This framing with its `fft_size`, checked against a signal of this shape."""
        length = signal_length(shape)
        count = len(self.prefixes)
        size, rest = divmod(
            length - self.oversampling * sum(self.prefixes), self.oversampling * count
        )
        if rest or size < max(1, *self.prefixes) or self.fft_size not in (None, size):
            raise ValueError(
                "Expected `signal` to have `oversampling * (fft_size + cyclic_prefix)` samples for "
                "each symbol. Use the modulator's arguments here; if a row holds several symbols, "
                f"give one `cyclic_prefix` for each. Received: {length} samples, {self}"
            )
        return self if self.fft_size else dataclasses.replace(self, fft_size=size)

    def for_subcarriers(self, shape: Shape) -> Self:
        """The same for what the modulator takes."""
        width = signal_length(shape)
        sized = self if self.fft_size else dataclasses.replace(self, fft_size=width)
        expected = (len(self.prefixes), sized.grid_size) if self.is_stream else (sized.grid_size,)
        if tuple(shape[-len(expected) :]) != expected:
            raise ValueError(
                f"Expected `signal` to end in the shape {expected}. Give `num_subcarriers` if it "
                "holds only the used subcarriers, and `num_guard_carriers` if it holds the whole "
                f"grid. Received: shape={tuple(shape)}, {self}"
            )
        return sized

    def modulate(self, subcarriers: Tensor) -> Tensor:
        """Subcarriers to samples with the mean power of the occupied band."""
        scale = len(self.band) ** -0.5
        prefixes = [self.oversampling * prefix for prefix in self.prefixes]
        if not self.is_stream:
            return inverse_dft_bins(
                subcarriers, self.grid_bins, self.symbol_size, scale, prefixes[0]
            )
        symbols = inverse_dft_bins(subcarriers, self.grid_bins, self.symbol_size, scale)
        size = self.symbol_size
        axis = _time_axis(symbols)
        shape = tuple(ops.shape(symbols))
        joined = ops.reshape(
            symbols, (*shape[: axis - 1], len(prefixes) * size, *shape[axis + 1 :])
        )
        times = [n * size + np.arange(-prefix, size) % size for n, prefix in enumerate(prefixes)]
        return ops.take(joined, np.concatenate(times).astype("int32"), axis=axis - 1)

    def symbols(self, signal: Tensor) -> Tensor:
        """The symbols without their prefixes: `[..., T]`, or `[..., symbols, T]` from a stream."""
        if self.is_stream:
            ends = np.cumsum(self.oversampling * np.array(self.prefixes) + self.symbol_size)
            times = np.add.outer(ends, np.arange(-self.symbol_size, 0))
            return ops.take(signal, times.astype("int32"), axis=_time_axis(signal))
        if not (start := self.oversampling * self.cyclic_prefix):
            return signal
        return signal[..., start:] if is_complex(signal) else signal[..., start:, :]

    def demodulate(self, signal: Tensor) -> Tensor:
        """The inverse of `modulate`."""
        scale = len(self.band) ** 0.5 / self.symbol_size
        return dft_bins(self.symbols(signal), self.grid_bins, scale)


def check_prefix(value: Any) -> int | tuple[int, ...]:
    if np.ndim(value) == 0:
        return checks.integer("cyclic_prefix", value, 0)
    lengths = checks.sequence("cyclic_prefix", np.asarray(value).tolist(), "one length per symbol")
    return tuple(checks.integer("cyclic_prefix", length, 0) for length in lengths)


def _time_axis(signal: Tensor) -> int:
    return len(signal_shape(signal)) - 1


def hides_a_prefix(x: Tensor) -> Tensor:
    """Whether the rows of an I/Q signal start with a cyclic prefix, judged on the first few.

    A prefix comes again, exactly, one symbol later. A row that is merely periodic also repeats at
    that distance from its end.
    """
    size = x.shape[-2]
    rows = ops.stop_gradient(ops.reshape(x, (-1, size, 2))[:PREFIX_ROWS])
    head = rows[:, :PREFIX_SAMPLES]
    padded = ops.concatenate([rows, head], axis=1)
    steps = range(PREFIX_SAMPLES)
    errors = sum(ops.square(padded[:, n + 1 : n + size] - head[:, n : n + 1]) for n in steps)
    energies = ops.sum(head * head, axis=(1, 2))
    repeats = ops.sum(errors, axis=(0, 2)) < PREFIX_MISMATCH * ops.sum(energies)
    has_evidence = ops.sum(ops.cast(energies > 0, "float32")) >= PREFIX_ROWS // 4
    return ops.logical_and(has_evidence, ops.any(repeats & ops.logical_not(ops.flip(repeats, 0))))
