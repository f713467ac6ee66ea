import math
from typing import Any, Self

import numpy as np
from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.configurable import register
from keras_noma_papr.layers.base import FramedLayer
from keras_noma_papr.layers.channels import sionna_paths
from keras_noma_papr.layers.channels.fading import FadingChannel
from keras_noma_papr.layers.channels.white_noise import AWGNChannel
from keras_noma_papr.ops.fourier import apply_matrix, centred, iq_matrix
from keras_noma_papr.ops.framing import Framing
from keras_noma_papr.ops.iq import Shape, multiply, signal_length, to_iq
from keras_noma_papr.ops.multipath import convolve

# As in Sionna, each path's sinc pulse keeps this many taps on either side.
PULSE_TAPS = 6

# A delay of 30 microseconds at 2 GHz.
MAX_TAPS = 2**16


@register
class SionnaChannel(FramedLayer, FadingChannel):
    """One of Sionna's channels from one antenna, as a layer that trains, saves and exports.

    Each row of the signal gets a fresh channel of mean power 1. The draws follow Keras's seed, and
    leave Sionna's own generator alone.

    Args:
        model: `"AWGN"`, `"FlatFading"` (a gain per sample), `"RayleighBlockFading"` (a gain per
            row), or one of 3GPP's `"TDL-A"` to `"TDL-E"`, `"CDL-A"` to `"CDL-E"`, `"TDL-A30"`,
            `"TDL-B100"` and `"TDL-C300"`.
        delay_spread: In seconds, for the models whose names do not give it.
        subcarrier_spacing: In hertz, for multipath on subcarriers `[..., N]`. A link sets its own.
        sample_rate: In hertz, for multipath on samples `[..., T]`. The output is the first `T`
            samples of Sionna's `TimeChannel`, so it lags by 6. The response is the taps
            `[..., L]`, or `[..., T, L]` in motion; see `ops.frequency_response`.
        carrier_frequency: In hertz.
        speed: The receiver's, in metres a second.
        symbol_duration: In seconds. With it, `[..., symbols, N]` is a run of OFDM symbols through
            one channel, which moves on between them.
        num_receive_antennas: With several, the signal has an axis for them before those above,
            with the same values on each. A link sets its own.
        num_transmit_antennas: The same for a base station's array. `ArrayResponse` sets it.
        snr_db: Adds noise as `AWGNChannel` does. By default there is none. With it, a call
            also takes `no` or `snr_db`.
        oversampling, framing: As in `AWGNChannel`, if there is noise. On subcarriers it is 1.
        return_response: Return `(y, h)`.

    >>> channel = SionnaChannel("TDL-A", 100e-9, subcarrier_spacing=30e3, return_response=True)
    >>> received, response = channel(np.ones((8, 72), "complex64"))
    >>> np.allclose(received, response)
    True
    """

    def __init__(
        self,
        model: str,
        delay_spread: float | None = None,
        *,
        subcarrier_spacing: float | None = None,
        sample_rate: float | None = None,
        carrier_frequency: float = 3.5e9,
        speed: float = 0.0,
        symbol_duration: float | None = None,
        num_receive_antennas: int = 1,
        num_transmit_antennas: int = 1,
        snr_db: float | None = None,
        oversampling: int | None = None,
        framing: Framing | None = None,
        return_response: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(return_response=return_response, **kwargs)
        self.model = checks.one_of("model", model, sionna_paths.MODELS)
        self.delay_spread = sionna_paths.check_delay_spread(model, delay_spread)
        self.subcarrier_spacing = checks.optional_positive("subcarrier_spacing", subcarrier_spacing)
        self.sample_rate = checks.optional_positive("sample_rate", sample_rate)
        self.symbol_duration = checks.optional_positive("symbol_duration", symbol_duration)
        self.carrier_frequency = checks.positive("carrier_frequency", carrier_frequency)
        self.speed = checks.number("speed", speed, 0)
        self.is_flat = model in sionna_paths.FLAT_MODELS
        if sample_rate and (subcarrier_spacing or symbol_duration):
            what = "None on subcarriers, which `subcarrier_spacing` and `symbol_duration` describe"
            raise ValueError(checks.expected("sample_rate", what, sample_rate))
        if speed and self.is_flat:
            raise ValueError(checks.expected("speed", "0, except for TDL and CDL", speed))
        self.num_receive_antennas = checks.integer("num_receive_antennas", num_receive_antennas)
        most = 1 if num_receive_antennas > 1 else math.inf
        self.num_transmit_antennas = checks.integer(
            "num_transmit_antennas", num_transmit_antennas, 1, most
        )
        self.num_antennas = num_receive_antennas * num_transmit_antennas
        if model == "AWGN" and snr_db is None:
            raise ValueError(checks.expected("snr_db", "a number for the AWGN model", snr_db))
        is_on_subcarriers = subcarrier_spacing and oversampling is None
        self.set_framing(1 if is_on_subcarriers else oversampling, None, framing)
        self.noise = None if snr_db is None else AWGNChannel(snr_db)
        if self.noise is not None:
            self.noise.built = True  # it is used through a method, which Keras does not see
        self.paths = sionna_paths.SionnaPaths(
            model,
            self.delay_spread,
            self.carrier_frequency,
            self.speed,
            1 if self.is_flat else self.num_antennas,
            is_transmit_array=num_transmit_antennas > 1,
        )
        self.max_doppler = self.paths.max_doppler
        self.max_delay = None if model == "FlatFading" else float(self.paths.delays.max())
        if sample_rate and self.max_delay:
            checks.number("sample_rate", sample_rate, 0, MAX_TAPS / self.max_delay)

    @property
    def snr_db(self) -> float | None:
        """As in `AWGNChannel`. Setting it needs no recompiling."""
        return None if self.noise is None else self.noise.snr_db

    @snr_db.setter
    def snr_db(self, value: float) -> None:
        if self.noise is None:
            raise ValueError("Expected a SionnaChannel that was constructed with an `snr_db`.")
        self.noise.snr_db = value

    def for_link(self, grid: Any) -> Self:
        for name in ("snr_db", "sample_rate"):
            if (value := getattr(self, name)) is not None:
                what = "None in a link, which adds the noise, and fades each symbol's subcarriers"
                raise ValueError(checks.expected(name, what, value))
        arguments: dict[str, Any] = self.arguments() | {"symbol_duration": None}
        if grid is not None:
            arguments["subcarrier_spacing"] = grid.subcarrier_spacing or self.subcarrier_spacing
            arguments["num_receive_antennas"] = grid.num_receive_antennas
        if grid is not None and grid.slot and not self.is_flat:
            arguments["symbol_duration"] = grid.slot.symbol_duration
        return type(self)(**arguments)

    def from_antennas(self, count: int) -> Self:
        checks.one_of("the fading's snr_db", self.snr_db, [None])
        arguments: dict[str, Any] = self.arguments() | {"num_transmit_antennas": count}
        return type(self)(**arguments)

    def slot_response(self, shape: tuple[Tensor, ...]) -> Tensor:
        if self.model == "AWGN":
            return self.draw(shape)
        return self.draw(shape) if self.symbol_duration else super().slot_response(shape)

    def power_beyond(self, delay: float, duration: float) -> float:
        outside = np.clip((self.paths.delays - delay) / duration, 0, 1)
        return float(self.paths.powers @ (outside * (2 - outside)))

    def draw(self, shape: tuple[Tensor, ...]) -> Tensor:
        if self.model == "AWGN":
            return ops.convert_to_tensor([1.0, 0.0], "float32")
        if self.speed and not self.symbol_duration:
            what = "0, except with a `sample_rate`, a `symbol_duration`, or in a link with a `slot`"
            raise ValueError(checks.expected("speed", what, self.speed))
        if self.model == "FlatFading":
            return self.paths.draw(shape, self.seed_generator)[..., 0, 0, :]
        if self.symbol_duration:
            steps = signal_length(shape[:-1] or (None,)), 1 / self.symbol_duration
            gains = self.paths.draw(shape[:-2], self.seed_generator, *steps)
        else:
            gains = self.paths.draw(shape[:-1], self.seed_generator)[..., 0, :, :]
        if self.is_flat:
            return gains
        if self.subcarrier_spacing is None:
            raise ValueError(
                f"Expected {self.model} to have a `subcarrier_spacing` for a signal on "
                "subcarriers, or a `sample_rate` for one in time. Received: neither"
            )
        frequencies = np.array(centred(signal_length(shape))) * self.subcarrier_spacing
        turns = np.outer(self.paths.delays, frequencies)
        return apply_matrix(gains, iq_matrix(np.exp(-2j * np.pi * turns)))

    def fade(self, x: Tensor) -> tuple[Tensor, Tensor]:
        axis = -4 if self.symbol_duration else -3
        if (count := self.num_antennas) > 1 and tuple(x.shape)[axis:][:1] != (count,):
            raise ValueError(
                f"Expected `signal` to have an axis for the {count} antennas. "
                f"Received: shape={tuple(x.shape[:-1])}"
            )
        if self.is_flat or not self.sample_rate:
            return super().fade(x)
        pulses = self._pulses()
        length = signal_length(x.shape[:-1])
        steps = length if self.speed else 1
        gains = self.paths.draw(ops.shape(x)[:-2], self.seed_generator, steps, self.sample_rate)
        taps = apply_matrix(gains, iq_matrix(pulses))
        if not self.speed:
            return convolve(x, taps[..., 0, :, :]), taps[..., 0, :, :]
        by_path = convolve(ops.expand_dims(x, -3), to_iq(pulses.astype("complex64")))
        return ops.sum(multiply(by_path, ops.swapaxes(gains, -3, -2)), axis=-3), taps

    def _pulses(self) -> np.ndarray:
        """`[paths, L]`: the taps of each path alone."""
        delays = self.paths.delays * self.sample_rate
        lags = np.arange(-PULSE_TAPS, math.ceil(delays.max()) + PULSE_TAPS + 1)
        return np.sinc(lags - delays[:, None])

    def response_shape(self, shape: Shape) -> Shape:
        if self.is_flat or not self.sample_rate:
            return shape
        return (*(shape if self.speed else shape[:-1]), self._pulses().shape[1])

    def call(self, signal: Tensor, no: Tensor = None, snr_db: Tensor = None) -> Tensor:
        faded, response = self.fade(to_iq(signal))
        if self.noise is not None:
            faded = self.noise.add_noise(faded, self.band_share(signal), no, snr_db, training=False)
        elif no is not None or snr_db is not None:
            raise ValueError("Expected a SionnaChannel that was constructed with an `snr_db`.")
        return self.answer(signal, faded, response)
