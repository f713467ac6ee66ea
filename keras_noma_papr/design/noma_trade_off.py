"""The whole trade-off between the users, learned and classical."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.design.noma_training import compile_for
from keras_noma_papr.design.trainer import train
from keras_noma_papr.evaluation.error_rate import error_rates
from keras_noma_papr.evaluation.results import Result, user_columns
from keras_noma_papr.links.noma_link import NOMALink
from keras_noma_papr.ops.messages import MAX_BITS_PER_TABLE, check_shares
from keras_noma_papr.receivers.detectors import ExactMAP
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.transmitters.constellations import Constellation, OrthogonalAccess, PowerDomain

LEARNED, GRAY, ORTHOGONAL = "Learned", "Gray superposition", "Orthogonal access"
CONSTELLATIONS = {GRAY: PowerDomain, ORTHOGONAL: OrthogonalAccess}

# The grids of weights and shares grow too fast beyond this.
MAX_USERS = 4


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class TradeOff(Result):
    """One row per design.

    Attributes:
        setting: The strong user's loss weight, or its share of the power in a classical scheme.
            With more than two users it is `[designs, users]`.
        strong_ser: The first user's message error rate.
        weak_ser: The last user's.
        middle_ser: Those of the users between them, `[designs, users - 2]`, if there are any.
    """

    scheme: np.ndarray
    setting: np.ndarray
    strong_ser: np.ndarray
    weak_ser: np.ndarray
    middle_ser: Any = None

    @property
    def user_ser(self) -> np.ndarray:
        """`[designs, users]`."""
        middle = [] if self.middle_ser is None else [self.middle_ser]
        return np.column_stack([self.strong_ser, *middle, self.weak_ser])

    def columns(self) -> dict[str, Any]:
        if self.middle_ser is None:
            return super().columns()
        return {"scheme": self.scheme} | user_columns(setting=self.setting, ser=self.user_ser)

    def beaten(self) -> np.ndarray:
        """The settings of the learned designs that some classical one beats for every user."""
        rates, is_learned = self.user_ser, self.scheme == LEARNED
        is_worse = (rates[is_learned, None] > rates[~is_learned]).all(axis=2).any(axis=1)
        return self.setting[is_learned][is_worse]


def noma_trade_off(
    link: NOMALink,
    weights: Sequence[Any] | None = None,
    num_shares: int = 40,
    num_examples: int = 500_000,
    run: RunFolder | None = None,
    progress: bool = True,
    **options: Any,
) -> TradeOff:
    """Trains a copy of a link for each set of weights, and sets the classical schemes beside it.

    Gray superposition and orthogonal access get exact MAP receivers and a sweep of the power
    shares, at the link's `snr_db` and in its fading. Where a block's axes cannot be divided in
    proportion to the users' bits, orthogonal access sends several messages in a longer block.

    Args:
        link: The start of every design. It is left as it was.
        weights: One loss weight for each user, or for two users the strong one's. By default
            they are tenths for two users, and a coarser grid for more.
        num_shares: About how many power shares to try for each classical scheme.
        num_examples: The messages that each error rate rests on.
        run: If given, finished designs are kept there, and an interrupted call resumes.
        options: Passed on to `train_noma`.
    """
    sizes = checks.instance("link", link, NOMALink, "a NOMALink").bits_per_user
    num_users = checks.integer("the link's number of users", len(sizes), 2, MAX_USERS)
    designs = [(LEARNED, own) for own in _loss_weights(weights, num_users)]
    designs += _classical_designs(checks.integer("num_shares", num_shares), num_users)
    retrain = retrainer(link.replace(), **options)
    exact = link.replace(constellation=PowerDomain(), detector=ExactMAP())

    def measure(scheme: str, setting: tuple[float, ...]) -> list[float]:
        if scheme == LEARNED:
            design = retrain(setting)
        else:
            design = _classical(exact, CONSTELLATIONS[scheme](setting))
        count = -(-num_examples * link.num_bits // design.num_bits)
        result = error_rates(design, [link.snr_db], count, bits_per_symbol=sizes, progress=False)
        return result.user_ser[0].tolist()

    def kept(scheme: str, setting: tuple[float, ...]) -> list[float]:
        if run is None:
            return measure(scheme, setting)
        numbers = {key: x for key, x in options.items() if isinstance(x, int | float)}
        identity = [link.arguments(), num_examples, numbers, setting]
        return run.keep(scheme, lambda: measure(scheme, setting), identity)

    rates = np.array([kept(*own) for own in tqdm(designs, leave=False, disable=not progress)])
    schemes, settings = map(np.array, zip(*designs, strict=True))
    if num_users == 2:
        return TradeOff(schemes, settings[:, 0], *rates.T)
    return TradeOff(schemes, settings, rates[:, 0], rates[:, -1], rates[:, 1:-1])


def _loss_weights(weights: Any, num_users: int) -> list[tuple[float, ...]]:
    if weights is None:
        total = 10 if num_users == 2 else num_users + 2
        parts = itertools.product(range(1, total), repeat=num_users)
        weights = [np.divide(own, total) for own in parts if sum(own) == total]
    return [
        check_shares("weights", own if np.ndim(own) else (own, 1 - own), num_users)
        for own in checks.sequence("weights", weights, "a list")
    ]


def _classical_designs(count: int, num_users: int) -> list[tuple[str, tuple[float, ...]]]:
    """Each user's amplitude over the next one's is the tangent of an evenly spaced angle."""
    steps = math.ceil(count ** (1 / (num_users - 1)))
    designs = []
    # In superposition the weaker user has the larger share; in orthogonal access it need not.
    for scheme, widest in ((GRAY, np.pi / 4), (ORTHOGONAL, np.pi / 2)):
        ratios = np.tan(np.linspace(0, widest, steps + 2)[1:-1]) ** 2
        for chosen in itertools.product(ratios, repeat=num_users - 1):
            powers = np.cumprod([1, *chosen])[::-1]
            designs.append((scheme, tuple((powers / powers.sum()).tolist())))
    return designs


def _classical(exact: NOMALink, recipe: Constellation) -> NOMALink:
    """`exact` with this codebook, which spares compiling, or else a link with longer blocks."""
    sizes, num_symbols = exact.bits_per_user, exact.num_symbols
    axes = [Fraction(2 * num_symbols * size, sum(sizes)) for size in sizes]
    repeats = math.lcm(*(own.denominator for own in axes))
    if isinstance(recipe, PowerDomain) or repeats == 1:
        exact.encoder.codebook = recipe.codebook(sizes, num_symbols)
        return exact
    repeats = min(repeats, MAX_BITS_PER_TABLE // max(sizes))
    longer: dict[str, Any] = {
        "bits_per_user": [repeats * size for size in sizes],
        "num_symbols": repeats * num_symbols,
        "constellation": recipe,
        "output": "bits",
    }
    link = NOMALink(**exact.arguments() | longer)
    link.compile(jit_compile=False)  # XLA would take longer than the short run itself
    return link


def retrainer(
    link: NOMALink,
    steps: int = 3000,
    epochs: int = 1,
    batch_size: int = 3000,
    learning_rate: float = 0.02,
    **options: Any,
) -> Callable[..., NOMALink]:
    """`train_noma` for many designs: it compiles once, which takes longer than training does.

    Each call of the result puts `link` back as it was at first, and trains it for the
    `user_weights` given.
    """
    schedule = compile_for(link, steps, epochs, learning_rate)
    link.optimizer.build(link.trainable_variables)
    state = [(x, x.numpy().copy()) for x in (*link.variables, *link.optimizer.variables)]
    seed = int(np.random.randint(2**31))  # noqa: NPY002 (it follows `set_random_seed`)

    def retrain(user_weights: Any = None, **where: Any) -> NOMALink:
        for variable, value in state:
            variable.assign(value)
        link.user_weights = link.user_weights if user_weights is None else user_weights
        train(link, *schedule, batch_size, seed=seed, **{"verbose": 0, **options, **where})
        return link

    return retrain
