"""What a precoder and its amplifiers deliver to the users, and where their leakage goes."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.evaluation.running import batches, borrowed, compiled, finite
from keras_noma_papr.links.mimo_link import MIMOLink
from keras_noma_papr.ops.beams import antenna_power, pseudo_inverse, steering
from keras_noma_papr.ops.fourier import dft
from keras_noma_papr.ops.iq import squared_magnitude
from keras_noma_papr.ops.power import band_powers, check_room_for_acpr
from keras_noma_papr.ops.units import to_db

# Subcarriers on all antennas: in a batch, in a measurement, and in that times the passes.
BATCH_SIZE, MOST_SUBCARRIERS, MOST_WORK = 2**13, 2**18, 2**26
FEWEST_EXAMPLES = 8
PATTERN_ANGLES = np.radians(np.arange(-90, 90.1, 0.25))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PowerLoss(Result):
    """A precoding link at its own back-off, without noise.

    Attributes:
        power_loss_db: The useful received power, below that of zero forcing through linear
            amplifiers at their saturated power. Each channel draw has one gain for all its users
            and subcarriers, and this is the mean of its square.
        evm: The RMS of all that this gain does not explain, as a share.
        acpr_db: The worse adjacent band over the main band, of all antennas together.
        worst_acpr_db: That of the worst antenna, which reads high on few examples.
    """

    power_loss_db: float
    evm: float
    acpr_db: float
    worst_acpr_db: float
    input_backoff_db: float
    output_backoff_db: float
    num_examples: int


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RadiationPattern(Result):
    """The mean power at each `angle` in radians, over that of the signal if it were not beamed.

    Attributes:
        signal_db: In the occupied band.
        leakage_db: In the worse adjacent band.
        user_angles: Where the users are.
    """

    angle: np.ndarray
    signal_db: np.ndarray
    leakage_db: np.ndarray
    user_angles: np.ndarray

    @property
    def worst_angle(self) -> float:
        """Where the most leakage goes."""
        return float(self.angle[np.argmax(self.leakage_db)])

    def columns(self) -> dict[str, Any]:
        return {key: value for key, value in super().columns().items() if key != "user_angles"}

    def __repr__(self) -> str:
        return (
            f"{self.name or 'Pattern'}: signal up to {self.signal_db.max():.1f} dB; leakage up to "
            f"{self.leakage_db.max():.1f} dB, at {math.degrees(self.worst_angle):.1f} degrees"
        )


@dataclasses.dataclass
class PrecodingMeter:
    """Holds what a link's precoder sent, to measure it at any back-off."""

    link: MIMOLink
    sent: list[tuple[Any, int]]

    @classmethod
    def of(cls, link: Any, num_examples: int | None, seed: int) -> "PrecodingMeter":
        check_room_for_acpr(checks.instance("link", link, MIMOLink, "a MIMOLink").grid.framing)
        size = link.num_antennas * link.num_subcarriers
        if num_examples is None:
            most = min(MOST_SUBCARRIERS, MOST_WORK // link.precoder.num_passes)
            num_examples = max(FEWEST_EXAMPLES, most // size)
        rows = min(math.ceil(BATCH_SIZE / size), checks.integer("num_examples", num_examples))
        send = compiled(link, _send)
        pieces = batches(link.uncoded.layout, num_examples, seed, rows)
        with borrowed(link, seed):
            return cls(link, [(send(bits), count) for bits, count in pieces])

    @functools.cached_property
    def figures(self) -> PowerLoss:
        _check_reference(self.link, self.sent[0][0][1])
        measure = compiled(self.link, _figures)
        parts = [[finite(x)[:count] for x in measure(sent)] for sent, count in self.sent]
        gains, errors, bands, powers = (np.concatenate(own) for own in zip(*parts, strict=True))
        lower, main, upper = bands.mean(axis=0, dtype=float).T
        saturated = self.link.amplifier.saturation**2
        return PowerLoss(
            power_loss_db=float(to_db(saturated / gains.mean())),
            evm=math.sqrt(errors.mean()),
            acpr_db=float(to_db(max(lower.sum(), upper.sum()) / main.sum())),
            worst_acpr_db=float(to_db(np.max(np.maximum(lower, upper) / main))),
            input_backoff_db=self.link.input_backoff_db,
            output_backoff_db=float(to_db(saturated / powers.mean())),
            num_examples=len(gains),
        )


def power_loss(link: MIMOLink, num_examples: int | None = None, *, seed: int = 0) -> PowerLoss:
    """The power that reaches the users, with the ACPR and the EVM at which it does.

    Args:
        link: With spatial multiplexing, and no more users than antennas.
        num_examples: Channel draws. By default about 260,000 subcarriers on all antennas, and
            fewer for a precoder of more than 256 passes.

    >>> round(power_loss(MIMOLink(input_backoff_db=11), 50).power_loss_db)
    11
    """
    return PrecodingMeter.of(link, num_examples, seed).figures


def radiation_pattern(
    link: MIMOLink, num_examples: int | None = None, *, seed: int = 0
) -> RadiationPattern:
    """Where the signal and its leakage go, from a uniform linear array at half a wavelength.

    It is the mean over the channel draws, so only a line of sight or CDL's clusters show in it.
    With `num_examples=1` it is that of one draw.
    """
    meter = PrecodingMeter.of(link, num_examples, seed)
    covariances = 0.0
    for sent, count in meter.sent:
        bins = finite(compiled(link, _three_bands)(sent))[:count] @ [1, 1j]
        bands = bins.reshape(count, link.num_antennas, 3, -1).transpose(2, 1, 0, 3)
        bands = bands.reshape(3, link.num_antennas, -1)
        covariances = covariances + bands @ bands.conj().mT
    rows = steering(PATTERN_ANGLES, link.num_antennas)
    lower, main, upper = np.sum(rows @ covariances * rows.conj(), axis=-1).real
    unbeamed = np.trace(np.asarray(covariances)[1]).real
    signal_db, leakage_db = to_db(
        np.maximum([main, np.maximum(lower, upper)], 0) / unbeamed + 1e-15
    )
    user_angles = link.channel.array.angles(link.num_users)
    return RadiationPattern(PATTERN_ANGLES, signal_db, leakage_db, user_angles)


def _check_reference(link: MIMOLink, response: Tensor) -> None:
    if getattr(link.precoder, "power_shares", None):
        what = "None, since the power loss is defined for one gain on all users and subcarriers"
        raise ValueError(checks.expected("power_shares", what, link.precoder.power_shares))
    try:
        pseudo_inverse(response[:1])
    except ValueError as error:
        raise ValueError(
            "Expected a channel that zero forcing can invert, since the power loss counts from "
            "that. For users that it cannot separate, compare `achievable_rates`."
        ) from error


def _send(link: MIMOLink, bits: Tensor) -> Any:
    response, (known, _) = link.channel.draw(bits)
    return link.uncoded.send(bits, known), response


def _radiated(link: MIMOLink, sent: Any) -> Tensor:
    return link.front_end.synchronised(link.uncoded.modulate(sent.subcarriers))


def _figures(link: MIMOLink, drawn: Any) -> tuple[Tensor, ...]:
    sent, response = drawn
    radiated = _radiated(link, sent)
    framing = link.grid.framing
    gain, error = link.channel.gain_and_error(sent, framing.demodulate(radiated), response)
    reference = antenna_power(pseudo_inverse(response))[..., 0]  # one over zero forcing's own gain
    return (
        squared_magnitude(gain) * reference[..., 0],
        ops.mean(squared_magnitude(error), axis=(1, 2)),
        band_powers(radiated, framing),
        ops.mean(squared_magnitude(framing.symbols(radiated)), axis=(1, 2)),
    )


def _three_bands(link: MIMOLink, drawn: Any) -> Tensor:
    return dft(link.grid.framing.symbols(_radiated(link, drawn[0])), 3 * link.num_subcarriers)
