"""What rate a link's bit logits support."""

import dataclasses
from typing import Any

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.evaluation.results import Result, user_columns
from keras_noma_papr.evaluation.running import batches, borrowed
from keras_noma_papr.evaluation.simulator import Simulator
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.qam import bit_cross_entropies
from keras_noma_papr.transmitters.records import BitLayout


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class AchievableRates(Result):
    """One row per SNR point. `user_rate` is `[points, users]`, in bits per complex symbol."""

    snr_db: np.ndarray
    user_rate: np.ndarray
    needs: tuple[str, ...]

    def columns(self) -> dict[str, Any]:
        columns = user_columns(snr_db=self.snr_db, rate=self.user_rate)
        return columns | {"needs": " ".join(self.needs)}


def achievable_rates(
    link: Link,
    snr_db: Any,
    num_examples: int | None = None,
    seed: int = 0,
    *,
    outage: float | None = None,
    batch_size: int | None = None,
) -> AchievableRates:
    """The rate that a binary code can reach on each user's logits, just as they are.

    This is `1 - E[log2(1 + exp(-logit of the bit sent))]` for each bit: a lower bound on the
    bit-wise mutual information, which it equals if the logits are calibrated. By default it rests
    on 200,000 examples, or on 30 million bits if that is less.

    In fading that is the ergodic rate. With an `outage` probability, it is the rate that this
    share of the examples falls short of, which predicts a block error rate. Links with the same
    `seed` and `batch_size` meet the same channels.

    >>> qpsk = NOMALink((2,), 1, PowerDomain(), ExactMAP(), snr_db=[0])
    >>> achievable_rates(qpsk, [0.19]).user_rate.round(1)  # the known limit for rate 1/2
    array([[1.]])
    """
    simulator = Simulator(checks.instance("link", link, Link, "a link"))
    points = simulator.points(snr_db)
    layout = link.layout
    if num_examples is None:
        num_examples = min(200_000, -(-30_000_000 // layout.num_bits))
    checks.integer("num_examples", num_examples)
    if outage is not None:
        checks.number("outage", outage, 1 / num_examples, 0.5)
    parts = []
    with borrowed(link, seed):
        for bits, count in batches(layout, num_examples, seed, batch_size or simulator.batch_size):
            receive = simulator.send(bits, _cross_entropies)
            own = np.array([receive(point)[:, :count] for point in points.tolist()], float)
            parts.append(own.sum(axis=-1, keepdims=True) if outage is None else own)
    nats = np.concatenate(parts, axis=-1)
    nats = nats.sum(axis=-1) / num_examples if outage is None else np.quantile(nats, 1 - outage, -1)
    carried = np.array(layout.bits_per_user) - nats / np.log(2)
    rates = carried * link.rate / layout.num_bits
    return AchievableRates(points, np.maximum(rates, 0), simulator.needs)


def _cross_entropies(layout: BitLayout, bits: Tensor, logits: Tensor) -> Tensor:
    nats = bit_cross_entropies(bits, logits)
    return ops.stack([ops.sum(own, axis=1) for own in layout.by_user(nats)])
