import math
from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.channels.white_noise import NoiseChannel, check_user_snrs
from keras_noma_papr.layers.impairments.base import Impairment
from keras_noma_papr.links.front_end import own_impairments
from keras_noma_papr.ops.iq import multiply, squared_magnitude
from keras_noma_papr.ops.units import from_db
from keras_noma_papr.receivers.observation import CHANNEL_INPUTS, Observation
from keras_noma_papr.transmitters.records import Transmission
from keras_noma_papr.waveforms.grid import Grid

# Beyond this share of the signal, interference is no longer well described as Gaussian noise.
MAX_INTERFERENCE = 0.02


class Channel(NoiseChannel):
    """Fading, receive impairments and noise on the way to each user. It alone knows the SNR.

    The receivers read only the subcarriers, and multipath within the prefix multiplies each by a
    gain. So it acts on the subcarriers, after one FFT for all users and SNRs.
    In a slot, the interference from Doppler within a symbol and from paths beyond the prefix is
    added as noise.

    Args:
        grid: `None` for a link without OFDM.
        num_users: `None` for a link with one user and one `snr_db`.
    """

    def __init__(
        self,
        grid: Grid | None,
        num_users: int | None,
        snr_db: Any,
        train_snr_db: tuple[float, float] | None,
        fading: FadingChannel | None,
        knowledge: str = "perfect",
        estimation_error_db: float = -20.0,
        impairments: Sequence[Impairment] = (),
        **kwargs: Any,
    ) -> None:
        self.__dict__["num_users"] = num_users
        super().__init__(snr_db, 1, None, train_snr_db, **kwargs)
        self.grid: Any = grid
        self.fading: Any = None if fading is None else _own_copy(fading, grid)
        self.is_slot = bool(grid and grid.slot)
        known = ["perfect"] if fading is None and not self.is_slot else CHANNEL_INPUTS
        self.knowledge = checks.one_of("channel_knowledge", knowledge, known)
        if grid and fading and knowledge == "pilots" and fading.max_delay is None:
            what = '"perfect" for a channel whose subcarriers fade independently'
            raise ValueError(checks.expected("channel_knowledge", what, knowledge))
        self.estimation_error_db = checks.number(
            "estimation_error_db", estimation_error_db, -200, 30
        )
        self.impairments = (
            [] if grid is None else own_impairments("receive_impairments", impairments, grid)
        )
        self.interference = (
            _interference(self.fading, grid) if self.fading and self.is_slot else 0.0
        )
        self.built = True

    def _parse_snr(self, snr_db: Any) -> Any:
        if self.num_users is None:
            return super()._parse_snr(snr_db)
        if len(values := check_user_snrs(snr_db)) != self.num_users:
            what = f"one SNR for each of {self.num_users} users"
            raise ValueError(checks.expected("snr_db", what, snr_db))
        return values

    @property
    def needs(self) -> tuple[str, ...]:
        if self.fading is None and self.knowledge == "perfect":
            return ()
        return (CHANNEL_INPUTS[self.knowledge], *["noise_power"] * (self.grid is not None))

    def at_antennas(self, subcarriers: Tensor) -> Tensor:
        if self.grid is None or self.grid.num_receive_antennas == 1:
            return subcarriers
        return ops.stack([subcarriers] * self.grid.num_receive_antennas, self.grid.antenna_axis)

    def draw(self, bits: Tensor) -> tuple[Tensor, tuple[Any, ...]]:
        """A response that must be drawn before the bits are sent, and what their sender is told."""
        return None, ()

    def deliver(
        self, sent: Transmission, subcarriers: Tensor, pilot: Tensor, response: Tensor
    ) -> list[Observation]:
        """What reaches each user before the noise, from the `subcarriers` on the antenna."""
        users = [self.fade(subcarriers, pilot) for _ in range(self.num_users or 1)]
        return [own._replace(side_information=sent.side_information) for own in users]

    def fade(self, subcarriers: Tensor, pilot: Tensor) -> Observation:
        """What reaches one user before the noise. `pilot` is a separate pilot symbol, if any."""
        x = self.at_antennas(subcarriers)
        if self.fading is None:
            return Observation(self.impair(x))
        if self.is_slot:
            response = ops.broadcast_to(self.fading.slot_response(ops.shape(x)[:-1]), ops.shape(x))
            faded = multiply(x, response)
        else:
            faded, response = self.fading.fade(x)
        seen = Observation(self.impair(faded))
        if self.interference:
            power = ops.mean(squared_magnitude(subcarriers), axis=(-2, -1), keepdims=True)
            power = power if x is subcarriers else ops.expand_dims(power, -1)
            seen = seen._replace(noise_power=self.interference * power)
        if pilot is not None:
            return seen._replace(pilots=self.impair(multiply(response, pilot)))
        is_estimated = self.is_slot and self.knowledge == "pilots"
        return seen if is_estimated else seen._replace(response=response)

    def impair(self, subcarriers: Tensor) -> Tensor:
        if not self.impairments:
            return subcarriers
        samples = self.grid.framing.modulate(subcarriers)
        for impairment in self.impairments:
            samples = impairment.impair(samples, self.grid.framing)
        return self.grid.framing.demodulate(samples)

    def add_noise(
        self, users: Sequence[Observation], snr_db: Tensor, training: bool
    ) -> list[Observation]:
        """Each user's noisy observation, at `snr_db` or else at the channel's own."""
        shape = ops.shape(users[0].values)[:-1]
        levels = self.level_db if snr_db is None else snr_db
        levels = ops.reshape(levels, (len(users), *[1] * len(shape)))
        per_example = (1, shape[0] if len(shape) > 1 else 1, *[1] * (len(shape) - 1))
        powers = from_db(-self.drawn_snr_db(levels, per_example, training))
        return list(map(self._observe, users, ops.unstack(powers, len(users))))

    def _observe(self, clean: Observation, power: Tensor) -> Observation:
        def noisy(x: Tensor, power: Tensor, width: int | None = None) -> Tensor:
            return x + self.noise((*ops.shape(x)[:-2], width or x.shape[-2]), power)

        power = power if clean.noise_power is None else power + clean.noise_power
        seen = clean._replace(values=noisy(clean.values, power), noise_power=power)
        if clean.pilots is not None:
            return seen._replace(pilots=noisy(clean.pilots, power))
        if clean.response is None or self.knowledge == "perfect":
            return seen
        error = self.response_error(power)
        num_gains = 1 if self.fading.delay_in_samples(self.grid) == 0 else None
        return seen._replace(response=noisy(clean.response, error, num_gains), response_error=error)

    def response_error(self, noise_power: Tensor) -> Tensor:
        """The power of the noise on a response, where each gain has a pilot of its own or none."""
        if self.knowledge == "pilots":
            return noise_power
        is_noisy = self.knowledge == "noisy"
        return ops.zeros_like(noise_power) + is_noisy * from_db(self.estimation_error_db)


def _own_copy(fading: Any, grid: Grid | None) -> Any:
    """A link multiplies each subcarrier by a gain, so the prefix must cover the longest delay."""
    what = 'a FadingChannel, such as BlockFading() or SionnaChannel("TDL-A", delay_spread=100e-9)'
    fading = checks.instance("fading", fading, FadingChannel, what)
    fading = fading.for_link(grid)
    delay = fading.delay_in_samples(grid)
    if grid and delay and not grid.slot:
        check_prefix_covers(grid, delay)
    return fading


def check_prefix_covers(grid: Grid, delay: float) -> None:
    """`delay` is in samples at the rate of the occupied band."""
    if grid.cyclic_prefix < (needed := math.ceil(round(delay, 6))):
        what = f"at least {needed}, to cover the longest delay"
        raise ValueError(checks.expected("cyclic_prefix", what, grid.cyclic_prefix))


def _interference(fading: FadingChannel, grid: Any) -> float:
    """The share of a slot's power that leaks between subcarriers and between symbols."""
    duration = 1 / grid.subcarrier_spacing
    from_doppler = (math.pi * fading.max_doppler * duration) ** 2 / 6
    total = from_doppler + fading.power_beyond(grid.slot.symbol_duration - duration, duration)
    if total > MAX_INTERFERENCE:
        raise ValueError(
            "Expected a `fading` whose speed and delay spread suit the slot's subcarrier spacing. "
            f"Received: one that turns {total:.0%} of the signal into interference"
        )
    return total
