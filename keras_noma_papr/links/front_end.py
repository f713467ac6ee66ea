from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.amplifiers.base import AN_AMPLIFIER, Amplifier
from keras_noma_papr.layers.amplifiers.rapp import RAPPAmplifier
from keras_noma_papr.layers.back_off import BackOff
from keras_noma_papr.layers.base import Layer
from keras_noma_papr.layers.impairments.base import Impairment
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import in_form_of, to_iq
from keras_noma_papr.ops.units import from_db
from keras_noma_papr.waveforms.grid import Grid

# From here up, an amplifier's distortion that aliases into the band is negligible.
CLEAN_OVERSAMPLING = 4


def check_backoff(value: Any) -> float:
    return checks.number("input_backoff_db", value, -60, 100)


class FrontEnd(Layer):
    """From the transmitter's samples of power 1 to those on the antenna.

    The impairments come first, as a converter and a modulator do; then back-off and amplifier.
    """

    def __init__(
        self,
        grid: Grid,
        amplifier: Amplifier | None,
        input_backoff_db: float,
        impairments: Sequence[Impairment],
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.grid = grid
        self.back_off = BackOff(check_backoff(input_backoff_db))
        amplifier = RAPPAmplifier() if amplifier is None else amplifier
        self.amplifier = checks.instance("amplifier", amplifier, Amplifier, AN_AMPLIFIER)
        if amplifier.sample_rate is not None:
            _check_spacing(grid, amplifier.sample_rate)
        self.impairments = own_impairments("impairments", impairments, grid)
        is_bare = not (self.impairments or self.amplifier.has_memory)
        self.framing = _around_allocation(grid) if grid.slot and is_bare else grid.framing
        self.built = True

    def call(self, samples: Tensor) -> Tensor:
        return self.amplify(self.impair(samples, self.grid.framing))

    def synchronised(self, samples: Tensor) -> Tensor:
        """As a call, without the offsets that a test receiver would remove."""
        return self.amplify(self.impair(samples, self.grid.framing, is_synchronised=True))

    def subcarriers(self, sent: Tensor, is_synchronised: bool = False) -> Tensor:
        """What it makes of the subcarriers, in the fewest samples that show that."""
        samples = self.impair(self.framing.modulate(sent), self.framing, is_synchronised)
        return self.framing.demodulate(self.amplify(samples))

    def impair(self, x: Tensor, framing: Framing, is_synchronised: bool = False) -> Tensor:
        """With `is_synchronised`, without the offsets that a test receiver would remove."""
        for impairment in self.impairments:
            if not (is_synchronised and impairment.is_synchronisation_error):
                x = in_form_of(x, impairment.impair(to_iq(x), framing))
        return x

    def amplify(self, samples: Tensor) -> Tensor:
        if not self.amplifier.has_memory or self.grid.slot:
            return self.drive(samples, self.grid.sample_rate)
        # Behind its prefix a symbol is periodic, so memory acts on the symbol alone.
        amplified = self.drive(self.grid.framing.symbols(to_iq(samples)), self.grid.sample_rate)
        repeated = ops.concatenate([amplified, amplified], -2)[..., -self.grid.num_samples :, :]
        return in_form_of(samples, repeated)

    @property
    def input_gain(self) -> float:
        """From a signal of power 1 to the amplifier's input."""
        return from_db(-self.back_off.db / 2) * self.amplifier.input_saturation

    def drive(self, x: Tensor, sample_rate: float | None) -> Tensor:
        """Back-off and amplifier, for any periodic signal of power 1 at any rate."""
        scaled = to_iq(self.back_off(x)) * self.amplifier.input_saturation
        return in_form_of(x, self.amplifier.at_rate(scaled, sample_rate))


def own_impairments(name: str, impairments: Any, grid: Grid) -> list[Impairment]:
    what = "a list of impairments, such as [DACQuantizer(8)]"
    given = [
        checks.instance(name, x, Impairment, what)
        for x in checks.instance(name, impairments, Sequence, what)
    ]
    return [own.for_link(grid.framing, grid.subcarrier_spacing) for own in given]


def _around_allocation(grid: Grid) -> Framing:
    """Without memory, an amplifier distorts a symbol alike at any frequency and any prefix."""
    from scipy.fft import next_fast_len

    if grid.oversampling < CLEAN_OVERSAMPLING:  # what aliases into the band depends on the rate
        return grid.framing
    size = next_fast_len(grid.num_subcarriers, real=True)
    return Framing(grid.oversampling, 0, size, grid.num_subcarriers)


def _check_spacing(grid: Grid, rate: float) -> None:
    """The amplifier's sample rate must hold the band and its two neighbours."""
    span = grid.num_subcarriers + abs(grid.framing.offset) * 2 / 3
    low, high = (rate / (n * span) for n in (checks.MAX_OVERSAMPLING, 3))
    if not low <= (grid.subcarrier_spacing or 0) <= high:
        what = (
            f"from {low:.6g} to {high:.6g} Hz, for {grid.num_subcarriers} subcarriers through an "
            f"amplifier whose memory holds at {rate:.6g} samples a second"
        )
        raise ValueError(checks.expected("subcarrier_spacing", what, grid.subcarrier_spacing))
