from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.array import AmplifierArray
from keras_noma_papr.layers.amplifiers.base import Amplifier
from keras_noma_papr.layers.channels.csi import NoisyCSI, OutdatedCSI
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.channels.rayleigh_taps import RayleighTaps
from keras_noma_papr.layers.impairments.base import Impairment
from keras_noma_papr.layers.precoders.amplifier_aware import AmplifierAware
from keras_noma_papr.layers.precoders.base import MAX_ANTENNAS, MAX_STREAMS, Precoder
from keras_noma_papr.layers.precoders.linear import ZeroForcing
from keras_noma_papr.links.array_calibration import calibrate_array
from keras_noma_papr.links.array_channel import Downlink
from keras_noma_papr.links.front_end import FrontEnd
from keras_noma_papr.links.link import Link
from keras_noma_papr.links.noma_link import check_parts
from keras_noma_papr.links.ofdm_parts import ofdm_receiver
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.receivers.detectors import UserDemapper
from keras_noma_papr.receivers.rate_splitting import RateSplittingReceiver
from keras_noma_papr.transmitters.access import BeamNOMA, RateSplitting, SpatialMultiplexing
from keras_noma_papr.transmitters.codes import LDPC
from keras_noma_papr.transmitters.precoding import PrecodingTransmitter
from keras_noma_papr.waveforms.base import PlainOFDM
from keras_noma_papr.waveforms.grid import Grid

# About what zero forcing needs for an ACPR of -45 dB on the default amplifier.
DEFAULT_BACKOFF_DB = 11.0

OWN_BACKOFF = (
    "Expected no `input_backoff_db` with a precoder that knows the amplifiers, which sets it. Give "
    "the precoder another `power_loss_db`, or call `design.tune_precoder`."
)


@register
class MIMOLink(Link):
    """A base station's array, with an amplifier on each antenna, to users with one antenna each.

    A row holds the first user's bits in one OFDM symbol, then the second user's, and so on. Each
    row has a fresh channel. The arguments that are not listed are those of `OFDMLink`.

    Args:
        precoder: By default `ZeroForcing()`.
        num_antennas, num_users: At least 2 and 1.
        access: `SpatialMultiplexing()` by default, `RateSplitting()`, or `BeamNOMA()`, whose own
            bits take the place of `bits_per_symbol`.
        fading: As in `ArrayResponse`. `"rayleigh"` is `RayleighTaps(4)`.
        user_angles: As in `ArrayResponse`.
        csi: What the transmitter knows: by default the channel itself, or else a `NoisyCSI` or an
            `OutdatedCSI`.
        channel_knowledge: `"perfect"` tells each user the gain of its own stream. With `"pilots"`
            it estimates that from a pilot symbol, which passes the precoder and the amplifiers.
        amplifier: One model for all antennas, or an `AmplifierArray`.
        input_backoff_db: By default 11 dB. A precoder that knows the amplifiers sets its own,
            which cannot be changed.
        snr_db: One number, or one per user with the best first. For amplifiers that saturate at
            1, it is one antenna's saturated power over the noise power.
        cyclic_prefix: With 0, the prefix is left out of the samples and of `rate`, and is taken to
            cover the channel. Pilots need a real one.

    >>> link = MIMOLink(num_antennas=8, num_users=2, snr_db=30)
    >>> bits = link.random_bits(4, seed=0)
    >>> bits.shape, float(BitErrorRate()(bits, link(bits)))
    ((4, 576), 0.0)
    """

    def __init__(
        self,
        precoder: Precoder | None = None,
        num_antennas: int = 16,
        num_users: int = 4,
        bits_per_symbol: int = 4,
        *,
        access: SpatialMultiplexing | None = None,
        fading: FadingChannel | str | None = "rayleigh",
        user_angles: Sequence[float] | None = None,
        csi: NoisyCSI | OutdatedCSI | None = None,
        channel_knowledge: str = "perfect",
        amplifier: Amplifier | None = None,
        input_backoff_db: float | None = None,
        snr_db: float | Sequence[float] = 20.0,
        train_snr_db: tuple[float, float] | None = None,
        num_subcarriers: int = 72,
        oversampling: int = 4,
        cyclic_prefix: int = 0,
        subcarrier_spacing: float | None = None,
        pilot_period: int = 14,
        impairments: Sequence[Impairment] = (),
        penalties: Sequence[SignalLoss] = (),
        code: LDPC | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        checks.instance("precoder", precoder, Precoder | None, "a Precoder, such as ZeroForcing()")
        checks.instance("access", access, SpatialMultiplexing | None, "such as BeamNOMA()")
        self.access = access = access or SpatialMultiplexing()
        self.num_antennas = checks.integer("num_antennas", num_antennas, 2, MAX_ANTENNAS)
        self.num_users = checks.integer("num_users", num_users, 1, MAX_STREAMS)
        sizes = num_subcarriers, bits_per_symbol, oversampling, cyclic_prefix, subcarrier_spacing
        grid = Grid(*sizes, num_transmit_antennas=num_antennas)
        paths: Any = RayleighTaps(4) if fading == "rayleigh" else fading
        channel = Downlink(
            grid,
            num_users,
            snr_db,
            train_snr_db,
            paths,
            user_angles,
            csi,
            channel_knowledge,
            access,
        )
        backoff_db = DEFAULT_BACKOFF_DB if input_backoff_db is None else input_backoff_db
        front_end = FrontEnd(grid, amplifier, backoff_db, impairments)
        precoder = (precoder or ZeroForcing()).for_link(oversampling, front_end.amplifier)
        transmitter = PrecodingTransmitter(grid, num_users, precoder, access)
        users = range(num_users)
        if isinstance(precoder, AmplifierAware) and input_backoff_db is not None:
            raise ValueError(OWN_BACKOFF)
        if isinstance(amplifier, AmplifierArray) and len(amplifier.amplifiers) != num_antennas:
            what = f"one for each of the {num_antennas} antennas"
            raise ValueError(checks.expected("amplifiers", what, len(amplifier.amplifiers)))
        self.assemble(
            transmitter,
            front_end,
            channel,
            [_receiver(user, transmitter, front_end, channel) for user in users],
            penalties=penalties,
            code=code,
            pilot_period=pilot_period,
        )

    precoder = property(lambda self: self.uncoded.precoder)
    csi = property(lambda self: self.channel.csi)
    fading = property(lambda self: self.channel.array.fading)
    user_angles = property(lambda self: self.channel.array.user_angles)

    def arguments(self) -> dict[str, Any]:
        is_aware = isinstance(self.precoder, AmplifierAware)
        return super().arguments() | ({"input_backoff_db": None} if is_aware else {})

    def calibrate(self) -> None:
        calibrate_array(self.uncoded, self.front_end, self.channel, self.receivers)
        if isinstance(self.precoder, AmplifierAware) and self.back_off.set_at:
            self.back_off.set_at = 0  # someone set it, and the calibration has put it back
            raise ValueError(OWN_BACKOFF)

    def learned_parts(self) -> dict[str, list[keras.Layer]]:
        if not isinstance(self.access, BeamNOMA):
            return {}
        detectors = [own.demapper.receiver for own in self.receivers]
        return {"access": [self.encoder, *(x for x in detectors if not hasattr(x, "encoder"))]}

    def replace(self, **changes: Any) -> Self:
        """As for any link. Call `design.tune_precoder` after a change to what it sends."""
        is_aware = isinstance(changes.get("precoder"), AmplifierAware)
        defaults: dict[str, Any] = {"input_backoff_db": None} if is_aware else {}
        if np.ptp(self.snr_db) == 0:
            defaults["snr_db"] = self.snr_db[0]
        return super().replace(**defaults | changes)


def _receiver(user: int, transmitter: Any, front_end: FrontEnd, channel: Downlink) -> Any:
    access, grid, demapper = transmitter.access, transmitter.grid, None
    if isinstance(access, RateSplitting):
        places = access.common_subcarriers(transmitter.num_users, grid.num_subcarriers)[user]
        return RateSplittingReceiver(grid, access.common_bits, places.tolist())
    if isinstance(access, BeamNOMA):
        detector = check_parts(access.constellation, access.detector)[1]
        if "weaker_users_samples" in detector.needs:
            raise ValueError(checks.expected("detector", "one on a user's own samples", detector))
        rank = user // access.num_streams(transmitter.num_users)
        demapper = UserDemapper(detector.receiver(transmitter.mapper.encoder, rank, output="bits"))
    return ofdm_receiver(PlainOFDM(), front_end, channel, demapper, None)
