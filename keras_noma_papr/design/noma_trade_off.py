"""The whole trade-off between two users, learned and classical."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.design.noma_training import compile_for
from keras_noma_papr.design.trainer import train
from keras_noma_papr.evaluation.error_rate import error_rates
from keras_noma_papr.evaluation.results import Result
from keras_noma_papr.links.noma_link import NOMALink
from keras_noma_papr.receivers.detectors import ExactMAP
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.transmitters.constellations import OrthogonalAccess, PowerDomain

LEARNED, GRAY, ORTHOGONAL = "Learned", "Gray superposition", "Orthogonal access"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class TradeOff(Result):
    """One row per design.

    Attributes:
        setting: The strong user's loss weight, or its share of the power in a classical scheme.
        strong_ser: The strong user's message error rate.
        weak_ser: The weak user's.
    """

    scheme: np.ndarray
    setting: np.ndarray
    strong_ser: np.ndarray
    weak_ser: np.ndarray

    def beaten(self) -> np.ndarray:
        """The settings of the learned designs that some classical one beats for both users."""
        rates, is_learned = np.stack([self.strong_ser, self.weak_ser], 1), self.scheme == LEARNED
        is_worse = (rates[is_learned, None] > rates[~is_learned]).all(axis=2).any(axis=1)
        return self.setting[is_learned][is_worse]


def noma_trade_off(
    link: NOMALink,
    weights: Sequence[float] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    num_shares: int = 40,
    num_examples: int = 500_000,
    run: RunFolder | None = None,
    progress: bool = True,
    **options: Any,
) -> TradeOff:
    """Trains a copy of a two-user link for each weight, and sets the classical schemes beside it.

    Gray superposition and orthogonal access get exact MAP receivers and a fine sweep of the power
    shares. Every design meets the same bits and noise, at the link's `snr_db` and in its fading.

    Args:
        link: The start of every design. It is left as it was.
        weights: The strong user's loss weights.
        num_shares: The power shares to try for each classical scheme.
        num_examples: The blocks that each error rate rests on.
        run: If given, finished designs are kept there, and an interrupted call resumes.
        options: Passed on to `train_noma`.
    """
    checks.instance("link", link, NOMALink, "a NOMALink")
    if len(link.bits_per_user) != 2:
        raise ValueError(checks.expected("link", "one of two users", link.bits_per_user))
    weights = [
        checks.number("weights", x, 0, 1) for x in checks.sequence("weights", weights, "a list")
    ]
    # Even steps in amplitude, which is what the distances between codewords follow.
    angles = np.linspace(0, np.pi / 2, checks.integer("num_shares", num_shares) + 2)[1:-1]
    exact = link.replace(constellation=PowerDomain(), detector=ExactMAP())
    retrain = retrainer(link.replace(), **options)

    def measure(scheme: str, setting: float) -> list[float]:
        pair = (setting, 1 - setting)
        if scheme == LEARNED:
            design = retrain(pair)
        else:
            recipe = PowerDomain(pair) if scheme == GRAY else OrthogonalAccess(pair)
            design = exact
            design.encoder.codebook = recipe.codebook(link.bits_per_user, link.num_symbols)
        return error_rates(design, [link.snr_db], num_examples, progress=False).user_ser[0].tolist()

    def kept(scheme: str, setting: float) -> list[float]:
        if run is None:
            return measure(scheme, setting)
        numbers = {key: x for key, x in options.items() if isinstance(x, int | float)}
        identity = [link.arguments(), num_examples, numbers]
        return run.keep(f"{scheme} {setting!r}", lambda: measure(scheme, setting), identity)

    # In superposition the weak user has the larger share; in orthogonal access it need not.
    designs = [(LEARNED, weight) for weight in weights]
    designs += [(GRAY, share) for share in (np.sin(angles / 2) ** 2).tolist()]
    designs += [(ORTHOGONAL, share) for share in (np.sin(angles) ** 2).tolist()]
    rates = [kept(*design) for design in tqdm(designs, leave=False, disable=not progress)]
    schemes, settings = zip(*designs, strict=True)
    return TradeOff(np.array(schemes), np.array(settings), *np.array(rates).T)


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
