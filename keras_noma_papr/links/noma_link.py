from collections.abc import Sequence
from typing import Any

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.links.channel import Channel
from keras_noma_papr.links.link import Link
from keras_noma_papr.losses.weighted_user import UserWeights
from keras_noma_papr.ops.messages import check_shares
from keras_noma_papr.receivers.detectors import Detector, ExactMAP, SICNet
from keras_noma_papr.transmitters.codes import LDPC
from keras_noma_papr.transmitters.constellations import Constellation, LearnedConstellation
from keras_noma_papr.transmitters.superposition import NOMATransmitter


def check_parts(constellation: Any, detector: Any) -> tuple[Constellation, Detector]:
    constellation = LearnedConstellation() if constellation is None else constellation
    detector = SICNet() if detector is None else detector
    what = "a Constellation, such as LearnedConstellation() or PowerDomain()"
    checks.instance("constellation", constellation, Constellation, what)
    checks.instance("detector", detector, Detector, "a Detector, such as SICNet() or ExactMAP()")
    return constellation, detector


def weight_store(user_weights: Sequence[float] | None, count: int) -> UserWeights:
    weights = [1 / count] * count if user_weights is None else user_weights
    return UserWeights(check_shares("user_weights", weights, count))


@register
class NOMALink(Link):
    """All users' bits `[..., sum(bits_per_user)]`, user after user, to their logits.

    With no arguments it is the (2, 2) system of Ninkovic et al., untrained.

    Args:
        bits_per_user: The bits in each user's message, best channel first. Each may have 16; a
            learned constellation takes at most 16 in all.
        num_symbols: The complex symbols in a block. The paper's `n` is twice this.
        constellation: `LearnedConstellation()` by default, `PowerDomain()` or `OrthogonalAccess()`.
        detector: `SICNet()`, `ExactMAP()` or `HardSIC()`. By default it is `SICNet()` in white
            noise. In fading it is `ExactMAP()`, which a network only approaches there.
        snr_db: One SNR per user, as in `BroadcastChannel`.
        train_snr_db: As in `BroadcastChannel`.
        user_weights: Those of `WeightedUserLoss`. By default they are equal.
        output: `"bits"` gives bit logits for a channel decoder, and trains bit by bit.
            `"messages"` is the paper's system: it gives logits `[..., U, max M]`, and training and
            evaluation decide whole messages. The same weights serve both.
        fading: A `BlockFading` or a `SionnaChannel`, drawn afresh for each user and block.
        channel_knowledge: In fading, the receivers get the `"perfect"` response, a `"noisy"` one,
            or `"pilots"`: a symbol of power 1 for each gain, received with the user's own noise.
        estimation_error_db: The power of the noise on a `"noisy"` response.
        pilot_period: One block in this many is a pilot, which lowers `rate`.
        code: An `LDPC`, whose `uses_per_codeword` counts blocks.

    Attributes:
        encoder: The `SuperpositionEncoder`, with its `codebook`.

    >>> link = NOMALink(constellation=PowerDomain(), detector=HardSIC(), snr_db=(40, 31))
    >>> bits = link.random_bits(8, seed=0)
    >>> float(BitErrorRate()(bits[:, :2], link.receiver(0)(link.transmitter(bits))))
    0.0
    """

    def __init__(
        self,
        bits_per_user: Sequence[int] = (2, 2),
        num_symbols: int = 1,
        constellation: Constellation | None = None,
        detector: Detector | None = None,
        snr_db: Sequence[float] = (15.0, 6.0),
        train_snr_db: tuple[float, float] | None = None,
        user_weights: Sequence[float] | None = None,
        output: str = "bits",
        fading: FadingChannel | None = None,
        channel_knowledge: str = "perfect",
        estimation_error_db: float = -20.0,
        pilot_period: int = 14,
        code: LDPC | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if detector is None and fading is not None:
            detector = ExactMAP()
        self.constellation, self.detector = check_parts(constellation, detector)
        self.estimation_error_db = estimation_error_db
        encoder = self.constellation.encoder(bits_per_user, num_symbols)
        count = len(encoder.bits_per_user)
        knowledge = (channel_knowledge, estimation_error_db)
        options = {"output": output, "in_fading": fading is not None}
        self.assemble(
            NOMATransmitter(encoder),
            None,
            Channel(None, count, snr_db, train_snr_db, fading, *knowledge),
            [self.detector.receiver(encoder, user, **options) for user in range(count)],
            needs=self.detector.needs,
            weight_store=weight_store(user_weights, count),
            code=code,
            output="bits" if code else output,
            pilot_period=pilot_period,
        )
