import itertools
from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.random import SeedGenerator
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.amplifiers.base import Amplifier, memoryless
from keras_noma_papr.ops.envelope import magnitude
from keras_noma_papr.ops.iq import conjugate, in_form_of, multiply, to_iq
from keras_noma_papr.ops.noise import uniform
from keras_noma_papr.ops.units import from_db


@register
class RandomAmplifier(Amplifier):
    """Each row draws one of several amplifiers and a drive, to train a link that suits them all.

    Each amplifier is scaled to a gain and a saturation of 1. The mean phase that it gives a row is
    taken out, as a channel estimate would do.

    Args:
        amplifiers: Models without memory.
        drive_db: The range `(low, high)` of the gain in front of them.
        shares: How often each is drawn, relative to the others. By default all alike.

    >>> amplifier = RandomAmplifier([RAPPAmplifier(1.5), SalehAmplifier()], drive_db=(-1, 1))
    >>> link = OFDMLink(LearnedWaveform(), amplifier=amplifier)
    """

    saturation = input_saturation = 1.0

    def __init__(
        self,
        amplifiers: Sequence[Amplifier],
        drive_db: tuple[float, float] = (0.0, 0.0),
        shares: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.amplifiers = memoryless(amplifiers)
        self.drive_db = checks.interval("drive_db", drive_db)
        given = [1] * len(self.amplifiers) if shares is None else shares
        what = f"{len(self.amplifiers)} positive numbers, one for each amplifier"
        self.shares = tuple(
            checks.positive("shares", x) for x in checks.sequence("shares", given, what)
        )
        if len(self.shares) != len(self.amplifiers):
            raise ValueError(checks.expected("shares", what, shares))
        self.seed_generator = SeedGenerator()

    def call(self, signal: Tensor) -> Tensor:
        return in_form_of(signal, self.amplify(to_iq(signal)))  # a draw cannot be fused

    def amplify(self, x: Tensor) -> Tensor:
        rows = (*ops.shape(x)[:-2], 1, 1)
        x = x * from_db(uniform(rows, *self.drive_db, self.seed_generator) / 2)
        choice = uniform(rows, 0, sum(self.shares), self.seed_generator)
        y, *others = [
            own.amplify(x * own.input_saturation) / own.saturation for own in self.amplifiers
        ]
        for start, output in zip(itertools.accumulate(self.shares), others, strict=False):
            y = ops.where(choice > start, output, y)
        correlation = ops.stop_gradient(ops.sum(multiply(x, conjugate(y)), axis=-2, keepdims=True))
        return multiply(y, correlation / magnitude(correlation)[..., None])
