"""Where a layer, a loss or a metric gets its framing: from its arguments, or from upstream."""

import dataclasses
import math
import warnings
from typing import Any, Self

import keras
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.graph import ancestors, symbolic_inputs
from keras_noma_papr.backend.tensors import Tensor, require
from keras_noma_papr.configurable import Configurable
from keras_noma_papr.ops.framing import PREFIX_SAMPLES, Framing, check_prefix, hides_a_prefix
from keras_noma_papr.ops.iq import Shape, signal_shape

# Configs of format 1 lack this key. They hold defaults that nobody chose, and keep their outputs.
SEEN_KEY = "seen_framings"


class FramingSource:
    """A layer that sets the framing of its output, as a mapper or a modulator does."""

    def output_framing(self, shape: Shape) -> Framing:
        """That of an output of this shape. By default it holds one symbol a sample."""
        return Framing(1).for_samples(shape)


def upstream_framing(signal: Tensor) -> Framing | None:
    """The framing of a symbolic signal, or `None` where its model does not show it."""
    shape, found = signal_shape(signal), set()
    for operation, output in ancestors(signal, _inputs_that_carry_framing):
        if isinstance(operation, FramingSource) and len(output.shape) > 1:
            source_shape = signal_shape(output)
            found.add(_carried(operation.output_framing(source_shape), source_shape, shape))
    found.discard(None)
    return found.pop() if len(found) == 1 else None


def _inputs_that_carry_framing(operation: Any) -> slice:
    if isinstance(operation, FramingSource):
        return slice(0)
    return slice(1) if isinstance(operation, Configurable) else slice(None)


def _carried(framing: Framing, source: Any, shape: Any) -> Framing | None:
    """What is left of a framing when other layers have made `shape` of `source`."""
    if shape[-1] == source[-1]:
        return framing
    if None in (*source[1:], *shape[1:]) or math.prod(source[1:]) != math.prod(shape[1:]):
        return None  # resampled, for all that we can tell
    if framing == Framing(1).for_samples(source):
        return Framing(1).for_samples(shape)
    count, rest = divmod(shape[-1], source[-1])
    return None if rest else dataclasses.replace(framing, cyclic_prefix=framing.prefixes * count)


@dataclasses.dataclass
class _Knowledge:
    """In a plain object, which Keras does not track. `seen` is by the length of the signal."""

    given: dict[str, Any]
    seen: dict[int, Framing] = dataclasses.field(default_factory=dict)
    is_format_1: bool = False


class Framed(Configurable):
    """Base of the parts that must know a signal's framing, and never guess it."""

    # What serves where the framing is neither given nor seen. `None` makes that an error.
    default_oversampling: int | None = None

    def set_framing(self, oversampling: Any, cyclic_prefix: Any, framing: Any) -> None:
        """Takes the constructor's arguments, of which `None` is not given."""
        given = {"oversampling": oversampling, "cyclic_prefix": cyclic_prefix}
        if oversampling is not None:
            given["oversampling"] = checks.oversampling(oversampling)
        if cyclic_prefix is not None:
            given["cyclic_prefix"] = check_prefix(cyclic_prefix)
        if framing is not None:
            checks.instance("framing", framing, Framing, "a Framing")
            if any(value not in (None, getattr(framing, name)) for name, value in given.items()):
                raise ValueError(
                    checks.expected("framing", f"left out, or to have {given}", framing)
                )
        self._knowledge = _Knowledge(given | {"framing": framing})

    @property
    def framing(self) -> Framing | None:
        """The framing as far as it is known, from upstream or from the arguments."""
        return next(reversed(self._knowledge.seen.values()), None) or self._given_framing()

    @property
    def oversampling(self) -> int | None:
        return getattr(self.framing, "oversampling", None)

    @property
    def cyclic_prefix(self) -> Any:
        return getattr(self.framing, "cyclic_prefix", self._knowledge.given["cyclic_prefix"])

    @property
    def _title(self) -> str:
        return type(self).__name__

    def _given_framing(self) -> Framing | None:
        given = self._knowledge.given
        oversampling = given["oversampling"] or self.default_oversampling
        if given["framing"] or oversampling is None:
            return given["framing"]
        return Framing(oversampling, given["cyclic_prefix"] or 0)

    def see(self, framing: Framing | None) -> None:
        """Takes the framing of a link or of the layers upstream, or refuses one that disagrees."""
        if framing is None or self._knowledge.seen.get(framing.num_samples) == framing:
            return
        name = self._title
        if framing.num_samples in self._knowledge.seen:
            raise ValueError(
                f"Expected {name} to be given its modulator's arguments, and "
                f"a separate one for each framing. Received: a signal of {framing}, "
                f"after one of {self._knowledge.seen[framing.num_samples]}"
            )
        if (argument := self._disagreement(framing)) is None:
            self._knowledge.seen[framing.num_samples] = framing
            return
        what = f"left out of {name}, or to agree with its signal, which has {framing}"
        message = checks.expected(argument, what, self._knowledge.given[argument])
        if not self._knowledge.is_format_1:
            raise ValueError(message)
        warnings.warn(f"This saved model keeps a wrong value. {message}", stacklevel=1)

    def _disagreement(self, framing: Framing) -> str | None:
        given = self._knowledge.given
        if own := given["framing"]:
            sized = dataclasses.replace(own, fft_size=own.fft_size or framing.fft_size)
            return None if sized.describes_the_same(framing) else "framing"
        names = "oversampling", "cyclic_prefix"
        return next((x for x in names if given[x] not in (None, getattr(framing, x))), None)

    def settle(self, signal: Tensor, may_use_default: bool) -> None:
        """Fixes the framing of a signal that has none upstream, from the arguments alone."""
        given = self._knowledge.given
        if not (may_use_default or given["oversampling"] or given["framing"]):
            what = f"given to {self._title}, since a layer behind the modulator changes the length"
            raise ValueError(checks.expected("oversampling", what, None))
        if not self._knowledge.is_format_1:
            self.see(self.framing_of(signal))

    def look_upstream(self, layer: keras.Layer) -> None:
        """During a call of `layer`, also sees what lies outside the nested model that holds it."""
        for signal in symbolic_inputs(layer)[-1:]:
            self.see(upstream_framing(signal))

    def known_framing(self, shape: Shape) -> Framing | None:
        """What is known of the framing of a signal of this shape. It may lack an `fft_size`."""
        seen = self._knowledge.seen
        return seen[shape[-1]] if shape[-1] in seen else self._given_framing()

    def required_framing(self, shape: Shape) -> Framing:
        """The same, or an error that says what to give."""
        if (framing := self.known_framing(shape)) is None:
            raise ValueError(
                f"Expected `oversampling` in {self._title}: the modulator's on "
                "samples, with its `cyclic_prefix` or its whole `framing`, or 1 on symbols and "
                "subcarriers. It can be left out only in a link, or behind a modulator, mapper or "
                "encoder in a Sequential or functional model. Received: oversampling=None"
            )
        return framing

    def framing_of(self, signal: Tensor) -> Framing:
        """The whole framing of a signal, checked against its length."""
        shape = signal_shape(signal)
        return self.required_framing(shape).for_samples(shape)

    def symbols_of(self, signal: Tensor) -> Tensor:
        """As `Framing.symbols`, but where nothing is known of a prefix, a row is one symbol."""
        if (
            self._knowledge.given["cyclic_prefix"] == 0
            and self.known_framing(signal_shape(signal)) is None
        ):
            return signal
        if self._knows_prefix(signal):
            return self.framing_of(signal).symbols(signal)
        return self.checked_for_prefix(signal)

    def _knows_prefix(self, signal: Tensor) -> bool:
        given = self._knowledge.given
        is_given = given["cyclic_prefix"] is not None or given["framing"] is not None
        return is_given or signal_shape(signal)[-1] in self._knowledge.seen

    def checked_for_prefix(self, x: Tensor) -> Tensor:
        """The I/Q signal, unless it has a cyclic prefix that this part was not told of."""
        if self._knows_prefix(x) or (x.shape[-2] or 0) < 2 * PREFIX_SAMPLES:
            return x
        message = (
            f"Expected the modulator's `oversampling` and `cyclic_prefix`, or its `framing`, in "
            f"{self._title}: this signal has a cyclic prefix. If not, give `cyclic_prefix=0`."
        )
        return x * require(ops.logical_not(hides_a_prefix(x)), 1.0, message)

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        return arguments | {k: v for k, v in self._knowledge.given.items() if k in arguments}

    def copy_for(self, framing: Framing, **changes: Any) -> Self:
        """A link's own copy of this part."""
        unchosen = self._knowledge.given if self._knowledge.is_format_1 else ()
        arguments = {k: v for k, v in self.arguments().items() if k not in unchosen}
        copy = type(self)(**arguments | changes)
        copy.see(framing)
        return copy

    def get_config(self) -> dict[str, Any]:
        if self._knowledge.is_format_1:
            return super().get_config()
        seen = [framing.arguments() for framing in self._knowledge.seen.values()]
        return super().get_config() | {SEEN_KEY: seen}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        part = super().from_config({k: v for k, v in config.items() if k != SEEN_KEY})
        part._knowledge.is_format_1 = SEEN_KEY not in config
        for arguments in keras.saving.deserialize_keras_object(config.get(SEEN_KEY, [])):
            part.see(Framing(**arguments))
        return part
