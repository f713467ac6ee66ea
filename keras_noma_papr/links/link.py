"""The one link: a transmitter, a front end, a channel, and a receiver for each user."""

import difflib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import description
from keras_noma_papr.layers.calibration import CalibratesItself
from keras_noma_papr.layers.noma.decoder import join_users, score_users
from keras_noma_papr.layers.signal_penalty import SignalPenalty
from keras_noma_papr.links.calibration import calibrate_halves
from keras_noma_papr.links.channel import Channel
from keras_noma_papr.links.front_end import FrontEnd, check_backoff
from keras_noma_papr.links.replacing import carry_weights, own_copy
from keras_noma_papr.links.trainable import BitModel
from keras_noma_papr.losses.base import SignalLoss
from keras_noma_papr.losses.weighted_user import UserWeights, WeightedUserLoss
from keras_noma_papr.metrics import BitErrorRate, UserErrorRate
from keras_noma_papr.ops.iq import divide
from keras_noma_papr.ops.messages import decided_bit_logits
from keras_noma_papr.ops.power import bussgang_gain, mean_power
from keras_noma_papr.receivers.decoding import DecodingReceiver
from keras_noma_papr.receivers.observation import Observation
from keras_noma_papr.transmitters.codes import LDPC, CodedTransmitter, codec_for
from keras_noma_papr.transmitters.records import Transmission

SETTINGS = ("snr_db", "input_backoff_db")
SET_BY_SLOT = ("num_subcarriers", "cyclic_prefix", "subcarrier_spacing")


class Arrival(NamedTuple):
    """What reaches each user before the noise, and the symbols that a penalty compares with."""

    users: tuple[Observation, ...]
    symbols: Tensor = None


class Link(BitModel, CalibratesItself):
    """Bits `[B, num_bits]` to their logits. `link.fit(bits, bits)` trains it.

    `OFDMLink`, `NOMALink`, `NOMAOFDMLink`, `MIMOLink` and `CodedLink` only choose its parts. It
    comes compiled, with Adam, a cross-entropy and the error rates. Setting `snr_db`,
    `input_backoff_db` or `user_weights` needs no recompiling; `replace` changes anything else.

    Attributes:
        transmitter: Bits to I/Q samples of power 1. It works and exports alone.
        receiver: Samples to bit logits, likewise. With several users, call `receiver(user)`.
        needs: What the receiver is given beyond its own samples. Results name it.
    """

    fixed = ("transmitter", "receiver", "front_end", "channel", "receivers", "back_off", "grid")
    how_to_change = "Use `link.replace(...)`, which gives a new link with the learned weights."

    def assemble(
        self,
        transmitter: Any,
        front_end: FrontEnd | None,
        channel: Channel,
        receivers: Sequence[Any],
        *,
        needs: Sequence[str] = (),
        penalties: Sequence[SignalLoss] = (),
        weight_store: UserWeights | None = None,
        code: LDPC | None = None,
        output: str = "bits",
        pilot_period: int = 14,
    ) -> None:
        """Joins the parts, and calibrates and compiles the link. Each constructor ends with it."""
        self.uncoded = transmitter  # the transmitter behind the code, if there is one
        self.front_end: Any = front_end
        self.channel: Any = channel
        self.receivers = list(receivers)
        self.grid: Any = channel.grid
        self.needs = tuple(sorted({*needs, *channel.needs, *["noise_power"] * bool(code)}))
        checks.instance("penalties", penalties, Sequence, "a list of losses")
        self.penalty_layers = [SignalPenalty(own_copy(loss, front_end)) for loss in penalties]
        self.weight_store: Any = weight_store
        self.code = checks.instance("code", code, LDPC | None, "an LDPC")
        self.codec: Any = code and codec_for(code, transmitter.layout)
        self.layout = (self.codec or transmitter).layout
        self.has_pilot_symbol = bool(self.grid) and not self.grid.slot and "pilots" in self.needs
        self.output_kind = output
        self.pilot_period = checks.integer("pilot_period", pilot_period, 2)
        channel.after_change = self._store_noise_power
        if front_end is not None:
            front_end.back_off.after_change = self.calibrate
        self._store_noise_power()
        self.calibrate()
        self(self.random_bits(2, seed=0))
        self.compile()

    # The signal's way through the parts.

    def send(self, bits: Tensor) -> tuple[Transmission, Tensor]:
        """From bits already coded: what is sent, and the channel if that was drawn for it."""
        response, told = self.channel.draw(bits)
        return self.uncoded.send(bits, *told), response

    def emission(self, bits: Tensor, tap: str) -> Tensor:
        """What leaves the `"transmitter"` or the `"amplifier"`, from bits already coded."""
        sent = self.send(bits)[0]
        samples = self.on_air(self.uncoded.modulate(sent.subcarriers), lambda: self._pilot_of(sent))
        if tap == "transmitter":
            return samples
        return self.front_end.synchronised(samples)

    def _pilot_of(self, sent: Transmission) -> Tensor:
        return self.pilot() if sent.pilot is None else self.uncoded.modulate(sent.pilot)

    def is_pilot_row(self, num_rows: Tensor) -> Tensor:
        """Which of so many symbols in a row are the separate pilot."""
        place = self.pilot_period // 2 if self.has_pilot_symbol else -1
        return ops.equal(ops.arange(num_rows) % self.pilot_period, place)

    def on_air(self, rows: Tensor, pilot: Callable[[], Tensor]) -> Tensor:
        """Symbols `[B, ...]` as they are sent, with a separate pilot in its share of the rows."""
        if not self.has_pilot_symbol or len(rows.shape) < 3:
            return rows
        is_pilot = self.is_pilot_row(ops.shape(rows)[0])
        return ops.where(ops.reshape(is_pilot, (-1, *[1] * (len(rows.shape) - 1))), pilot(), rows)

    def propagate(self, bits: Tensor, training: bool = False) -> Arrival:
        """All that happens before the noise. Evaluation does this once for all SNR points."""
        sent, response = self.send(bits if self.codec is None else self.codec.encode(bits))
        arriving, arriving_pilot = self._radiate(sent)
        self._penalise("error_vector", lambda _: self._error_vector(sent, arriving, response))
        self._penalise("array_gain", lambda _: self.channel.array_gain(sent, arriving, response))
        users = self.channel.deliver(sent, arriving, arriving_pilot, response)
        if training and self.front_end is not None and response is None:
            pair = sent.subcarriers, self.grid.data_of(arriving)
            gains = [own.compensator.current_gain(*pair, training) for own in self.receivers]
            users = [seen._replace(gain=gain) for seen, gain in zip(users, gains, strict=True)]
        compares = any(loss.tap == "symbol_error" for loss in self.penalties)
        return Arrival(tuple(users), sent.symbols if compares else None)

    def _radiate(self, sent: Transmission) -> tuple[Tensor, Tensor]:
        """The subcarriers on the antenna, and those of a separate pilot. The penalties see them."""
        if self.front_end is None:
            return sent.subcarriers, None
        samples = functools.cache(lambda: self.uncoded.modulate(sent.subcarriers))
        radiated = functools.cache(lambda: self.amplify(samples()))
        pilot = self.amplify(self._pilot_of(sent)) if self.has_pilot_symbol else None
        before = functools.cache(lambda: self.on_air(samples(), lambda: self._pilot_of(sent)))
        after = functools.cache(lambda: self.on_air(radiated(), lambda: pilot))
        self._penalise("transmitter", lambda _: before())
        self._penalise("amplifier", lambda _: after())
        self._penalise("stream", lambda loss: loss.with_crossfades(before(), after(), self.amplify))
        if self.front_end.framing == self.grid.framing:
            arriving = self.grid.framing.demodulate(radiated())
        else:
            arriving = self.front_end.subcarriers(self.uncoded.with_pilots(sent.subcarriers))
        return arriving, None if pilot is None else self.grid.framing.demodulate(pilot)

    def detect(
        self, arrival: Arrival, snr_db: Tensor = None, training: bool = False, output: str = "bits"
    ) -> Tensor:
        """Adds the noise, at the link's own SNR by default, and gives the logits."""
        users = self.channel.add_noise(arrival.users, snr_db, training)
        if self.grid is None:
            logits = self._detect_blocks(users, output)
        else:
            pairs = zip(self.receivers, users, strict=True)
            logits = ops.concatenate([self._demap(*pair, arrival.symbols) for pair in pairs], -1)
        if self.codec is None:
            return logits
        by_user = enumerate(self.codec.coded.by_user(logits))
        return ops.concatenate([self.codec.decode(user, own) for user, own in by_user], axis=-1)

    def _demap(self, receiver: Any, seen: Observation, sent: Tensor) -> Tensor:
        symbols, error_power = receiver.estimate(seen)
        if sent is not None:
            self._penalise("symbol_error", lambda _: symbols - sent)
        return receiver.demap(symbols, error_power)

    def _detect_blocks(self, users: Sequence[Observation], output: str) -> Tensor:
        columns = [
            receiver.columns(seen.values, seen.noise_power, seen.response, seen.response_error)
            for receiver, seen in zip(self.receivers, users, strict=True)
        ]
        scores = score_users(self.receivers, columns)
        leading = ops.shape(users[0].values)[:-2]
        if output == self.receivers[0].output:
            return join_users(scores, output, leading)
        logits = ops.concatenate([decided_bit_logits(own) for own in scores], axis=0)
        return ops.reshape(ops.transpose(logits), (*leading, logits.shape[0]))

    def call(self, bits: Tensor, training: bool = False) -> Tensor:
        return self.detect(self.propagate(bits, training), None, training, self.output_kind)

    def amplify(self, samples: Tensor) -> Tensor:
        """The front end: from the transmitter's samples to those on the antenna."""
        return samples if self.front_end is None else self.front_end(samples)

    def pilot(self, **told: Tensor) -> Tensor:
        """The pilot symbol `[1, samples, 2]`, to send like the transmitter's output.

        A precoded one needs the `channel_response`, and has the transmitter's shape.
        """
        return self.uncoded.pilot_symbol(**told)

    def _error_vector(self, sent: Transmission, arriving: Tensor, response: Tensor) -> Tensor:
        """What a standard receiver finds wrong with the subcarriers, relative to their power."""
        if response is not None:
            return self.channel.gain_and_error(sent, arriving, response)[1]
        ideal = self.uncoded.undistorted(sent.symbols)
        data = self.grid.data_of(arriving)
        return (divide(data, bussgang_gain(ideal, data)) - ideal) * ops.rsqrt(mean_power(ideal))

    def _penalise(self, tap: str, signal: Callable[[Any], Tensor]) -> None:
        for layer in self.penalty_layers:
            if layer.loss.tap == tap:
                layer(signal(layer.loss))

    # Settings, and the constants that follow from them.

    def __setattr__(self, name: str, value: Any) -> None:
        is_new_number = isinstance(value, int | float) and name not in {*vars(self), *SETTINGS}
        if is_new_number and (meant := difflib.get_close_matches(name, SETTINGS, 1)):
            raise AttributeError(f"A link has no `{name}`. Set `{meant[0]}`.")
        super().__setattr__(name, value)

    def calibrate(self) -> None:
        """Measures the stored constants anew. `fit` and every change of a setting end with this."""
        if self.front_end is not None:
            calibrate_halves(self.uncoded, self.front_end, self.receivers)

    def _store_noise_power(self) -> None:
        """Lets the receivers store the noise power that they assume when used alone."""
        powers = ops.unstack(ops.reshape(self.channel.noise_power, (len(self.receivers),)))
        for receiver, power in zip(self.receivers, powers, strict=True):
            receiver.store_noise_power(power, self.channel.response_error(power))

    @property
    def snr_db(self) -> Any:
        """`-10 log10` of the noise power: one number, or one per user."""
        return self.channel.snr_db

    @snr_db.setter
    def snr_db(self, value: Any) -> None:
        self.channel.snr_db = value

    @property
    def input_backoff_db(self) -> float:
        """Saturating over mean input power."""
        return self.back_off.db

    @input_backoff_db.setter
    def input_backoff_db(self, value: float) -> None:
        self.back_off.db = check_backoff(value)

    @property
    def user_weights(self) -> tuple[float, ...]:
        """The weights of the link's `WeightedUserLoss`."""
        return self.weight_store.values

    @user_weights.setter
    def user_weights(self, value: Sequence[float]) -> None:
        self.weight_store.set("user_weights", value)

    @property
    def penalties(self) -> list[SignalLoss]:
        """The link's own copies of its penalties, whose weights can be set."""
        return [layer.loss for layer in self.penalty_layers]

    @property
    def transmitter(self) -> Any:
        return self.uncoded if self.code is None else CodedTransmitter(self.uncoded, self.code)

    @property
    def receiver(self) -> Any:
        return self._receiver_of if self.channel.num_users else self._receiver_of(0)

    def _receiver_of(self, user: int) -> Any:
        own = self.receivers[checks.integer("user", user, 0, len(self.receivers) - 1)]
        if self.code is None:
            return own
        coded = self.codec.coded
        return DecodingReceiver(own, self.code, coded.bits_per_user, coded.bits_per_symbol, user)

    @property
    def rate(self) -> float:
        """Information bits per channel use, after side information, the prefix and pilots."""
        sent = self.uncoded.layout.num_bits
        code_rate = self.num_bits / (sent * (self.code.uses_per_codeword if self.code else 1))
        has_pilot_rows = "pilots" in self.needs and not self.channel.is_slot
        share = code_rate * (1 - has_pilot_rows / self.pilot_period)
        if self.grid is None:
            return share * sent / self.encoder.num_symbols
        useful = sent - self.grid.num_data_symbols * self.waveform.side_information_bits()
        return share * useful / self.grid.num_channel_uses

    @property
    def user_rates(self) -> np.ndarray:
        """Each user's part of `rate`."""
        return self.rate * np.array(self.layout.bits_per_user) / self.num_bits

    @property
    def num_simulated_samples(self) -> int:
        """About the most time samples that one example takes on its way to the logits."""
        if self.grid is None or not self.grid.slot:
            return self.grid.num_samples * self.grid.num_transmit_antennas if self.grid else 0
        is_whole = self.channel.impairments or self.penalty_layers
        framing = self.grid.framing if is_whole else self.front_end.framing
        uses = self.code.uses_per_codeword if self.code else 1
        return uses * len(self.grid.slot.prefixes) * framing.symbol_size

    # Keras saves a part under the first of these names, in alphabetical order, that leads to it.
    amplifier = property(lambda self: self.front_end.amplifier)
    back_off = property(lambda self: self.front_end.back_off)
    bits_per_user = property(lambda self: self.encoder.bits_per_user)
    channel_knowledge = property(lambda self: self.channel.knowledge)
    encoder = property(lambda self: getattr(self.uncoded, "mapper", self.uncoded).encoder)
    fading = property(lambda self: self.channel.fading)
    impairments = property(lambda self: tuple(self.front_end.impairments))
    receive_impairments = property(lambda self: tuple(self.channel.impairments))
    num_receive_antennas = property(lambda self: self.grid.num_receive_antennas)
    slot = property(lambda self: self.grid.slot)
    num_bits = property(lambda self: self.layout.num_bits)
    num_symbols = property(lambda self: self.encoder.num_symbols)
    output = property(lambda self: self.output_kind)
    train_snr_db = property(lambda self: self.channel.train_snr_db)
    waveform = property(lambda self: self.uncoded.waveform)
    bits_per_symbol = property(lambda self: self.grid.bits_per_symbol)
    cyclic_prefix = property(lambda self: self.grid.cyclic_prefix)
    num_subcarriers = property(lambda self: self.grid.num_subcarriers)
    oversampling = property(lambda self: self.grid.oversampling)
    subcarrier_spacing = property(lambda self: self.grid.subcarrier_spacing)

    def random_bits(self, num_examples: int, seed: Any = None) -> np.ndarray:
        """Uniform bits `[num_examples, num_bits]`."""
        return self.layout.random_bits(num_examples, seed)

    def learned_parts(self) -> dict[str, list[keras.Layer]]:
        """The layers that hold learned weights or a codebook, by the argument that makes them."""
        parts: dict[str, list[Any]] = {}
        if self.grid is not None:
            parts["waveform"] = [self.uncoded.encoder, *(own.decoder for own in self.receivers)]
        if self.channel.num_users:
            detectors = [own.demapper.receiver if self.grid else own for own in self.receivers]
            parts["constellation"] = [self.encoder]
            parts["detector"] = [own for own in detectors if not hasattr(own, "encoder")]
        return {
            name: [x for x in own if getattr(x, "weights", None)] for name, own in parts.items()
        }

    def replace(self, **changes: Any) -> Self:
        """A new link with some arguments changed, and its own copy of the learned weights.

        Only a part that is replaced by a classical one loses its weights, so
        `link.replace(detector=ExactMAP())` puts exact receivers behind a learned codebook. Changes
        that the weights do not fit are refused.
        """
        arguments = self.arguments()
        if "slot" in changes:  # it brings its own sizes and pilots
            arguments |= dict.fromkeys((*SET_BY_SLOT, "channel_knowledge"))
        if "amplifier" in arguments and self.amplifier.weights:
            arguments["amplifier"] = self.amplifier.from_config(self.amplifier.get_config())
        link = type(self)(**{**arguments, "name": self.name, **changes})
        if self.weight_store and link.bits_per_user != self.bits_per_user:
            raise ValueError(checks.expected("changes", "ones that the weights still fit", changes))
        old = self.learned_parts()
        new = link.learned_parts()
        if "amplifier" in arguments and self.amplifier.weights and "amplifier" not in changes:
            old["amplifier"], new["amplifier"] = [self.amplifier], [link.amplifier]
        for name, layers in old.items():
            is_same = description(getattr(self, name)) == description(getattr(link, name))
            carry_weights(name, layers, new[name], is_same, changes)
        link._store_noise_power()
        if any(new.values()):
            link.calibrate()
        return link

    def load_weights(self, filepath: Any, *args: Any, **options: Any) -> None:
        """Takes the file's learned weights. The link keeps its own SNR and back-off."""
        settings = [self.channel.level_db]
        if self.front_end is not None and not self.back_off.level_db.trainable:
            settings.append(self.back_off.level_db)
        values = [np.array(variable.numpy()) for variable in settings]
        super().load_weights(filepath, *args, **options)
        for variable, value in zip(settings, values, strict=True):
            variable.assign(value)
        self._store_noise_power()
        self.calibrate()

    # As a Keras model.

    def input_specs(self) -> dict[str, keras.InputSpec]:
        return {"bits": keras.InputSpec("float32", (None, self.num_bits))}

    def compute_output_spec(self, bits: Tensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        self.layout.check(bits)
        if self.output_kind == "bits":
            return keras.KerasTensor(bits.shape)
        sizes = self.bits_per_user
        return keras.KerasTensor((*bits.shape[:-1], len(sizes), 2 ** max(sizes)))

    def default_metrics(self) -> list[keras.Metric]:
        if self.weight_store is None or self.code:
            return [BitErrorRate()]
        users = range(self.channel.num_users)
        rate = "ber" if self.grid else "ser"
        own = [UserErrorRate(user, self.bits_per_user, rate) for user in users]
        return [BitErrorRate(), *own] if self.grid else own

    def compile(self, optimizer: Any = "adam", loss: Any = "auto", **options: Any) -> None:
        """As in Keras, with the link's own loss and metrics, and with XLA where it is available.

        With `loss=None` it trains on its penalties alone. A `WeightedUserLoss` sets and then shares
        the `user_weights`.
        """
        if loss == "auto" and self.weight_store and not self.code:
            loss = WeightedUserLoss(self.user_weights)
        elif loss == "auto":
            loss = keras.losses.BinaryCrossentropy(from_logits=True)
        if isinstance(loss, WeightedUserLoss):
            self.weight_store.set("weights", loss.weights)
            loss.__dict__.update(store=self.weight_store, bits_per_user=self.bits_per_user)
        super().compile(optimizer, loss, **{"metrics": self.default_metrics(), **options})
