"""Error rates against SNR."""

import dataclasses
import itertools
from typing import Any

import numpy as np
from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.evaluation.counting import ErrorCounter, count_errors
from keras_noma_papr.evaluation.results import Result, user_columns
from keras_noma_papr.evaluation.running import batches, borrowed
from keras_noma_papr.evaluation.simulator import Simulator
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.units import to_db

DEFAULT_MAX_BITS = 20_000_000

# One failed codeword or deep fade can hold thousands of errors. It counts for at most this many.
ERRORS_PER_BLOCK = 10


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ErrorRates(Result):
    """One row per SNR point. Each `*_interval` adds a last axis of (low, high).

    Where no error was seen the rate is 0, and only the interval's high end says anything: the
    table prints it as an upper bound, and plots leave the point out.

    Attributes:
        snr_db: `[points]`, or `[points, users]`.
        ber: The bit error rate over all users.
        ser: The symbol error rate over all users. A NOMA user's symbol is its message.
        user_ber: `[points, users]`.
        user_ser: `[points, users]`.
        needs: What the receiver was given beyond its own samples.
        bler: The block error rate over all users. A block is one user's bits in one example.
        user_bler: `[points, users]`.
        throughput: The bits in blocks without an error, per channel use. Only a link has one.
        occupied_bandwidth: In hertz, if the link knows it. It turns that into bits a second.
        peak_snr_db: Behind an amplifier, `snr_db` as its saturated power over the noise power.
    """

    snr_db: np.ndarray
    num_examples: np.ndarray
    bit_errors: np.ndarray
    ber: np.ndarray
    ber_interval: np.ndarray
    ser: np.ndarray
    ser_interval: np.ndarray
    user_ber: np.ndarray
    user_ber_interval: np.ndarray
    user_ser: np.ndarray
    user_ser_interval: np.ndarray
    confidence: float
    needs: tuple[str, ...]
    bler: Any = None
    bler_interval: Any = None
    user_bler: Any = None
    user_bler_interval: Any = None
    throughput: Any = None
    throughput_interval: Any = None
    occupied_bandwidth: float | None = None
    peak_snr_db: Any = None

    def _rates(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        rates = {"ber": (self.ber, self.ber_interval), "ser": (self.ser, self.ser_interval)}
        if np.array_equal(self.ser, self.bler):  # with a code, a symbol is a whole block
            rates["bler"] = rates.pop("ser")
        users = range(self.user_ber.shape[1] if self.user_ber.shape[1] > 1 else 0)
        kinds = list(rates)
        for user, kind in itertools.product(users, kinds):
            own, intervals = (getattr(self, f"user_{kind}{end}") for end in ("", "_interval"))
            rates[f"{kind}_{user}"] = own[:, user], intervals[:, user]
        return rates

    def _snr_columns(self) -> dict[str, Any]:
        columns = {"snr_db": self.snr_db}
        if self.peak_snr_db is not None and not np.array_equal(self.snr_db, self.peak_snr_db):
            columns["peak_snr_db"] = self.peak_snr_db
        return columns if self.snr_db.ndim == 1 else user_columns(**columns)

    def columns(self) -> dict[str, Any]:
        columns = self._snr_columns() | {
            "examples": self.num_examples,
            "bit_errors": self.bit_errors,
        }
        rates = self._rates()
        if self.throughput is not None:
            rates |= {"bler": (self.bler, self.bler_interval)}
            rates |= {"throughput": (self.throughput, self.throughput_interval)}
        for key, (rate, interval) in rates.items():
            columns |= {key: rate, f"{key}_low": interval[:, 0], f"{key}_high": interval[:, 1]}
        return columns | {"needs": " ".join(self.needs)}

    def __repr__(self) -> str:
        table = self.table()[[*self._snr_columns(), "examples"]].copy()
        for key, (rates, intervals) in self._rates().items():
            table[key] = [
                f"{rate:.2e} ({low:.1e}, {high:.1e})" if rate else f"< {high:.1e}"
                for rate, (low, high) in zip(rates, intervals, strict=True)
            ]
        if "bler" in table and self.throughput is not None:
            table["throughput"] = self.throughput.round(3)
        given = f"; the receiver was given {', '.join(self.needs)}" if self.needs else ""
        title = f"{self.name or 'Error rates'} ({self.confidence:.0%} confidence{given})"
        return f"{title}\n{table.to_string(index=False)}"


def error_rates(
    link: Any,
    snr_db: Any,
    num_examples: int | None = None,
    *,
    min_errors: int = 1000,
    max_examples: int | None = None,
    confidence: float = 0.95,
    num_bits: Any = None,
    bits_per_symbol: Any = None,
    batch_size: int | None = None,
    seed: int = 0,
    progress: bool = True,
) -> ErrorRates:
    """Bit, symbol, block and per-user error rates at each SNR, in constant memory.

    The link is left as it was, and the same seed gives the same result.

    Args:
        link: A link; or your own Keras model from bits to logits, or from NOMA messages to their
            logits, with one `AWGNChannel` or `BroadcastChannel` in it; or a function
            `link(bits, snr_db)` that returns logits, probabilities or hard bits.
        snr_db: The points. With several users a point is one SNR per user, or the first user's
            SNR alone, and then the others keep their distance from it.
        num_examples: Exactly this many examples per point. Without it, a point stops when each
            user has `min_errors` bit errors, spread over a tenth as many examples, or at
            `max_examples` (by default 20 million bits).
        confidence: The coverage of the intervals.
        num_bits: For your own link, the bits in an example: one number, or one per user.
        bits_per_symbol: For your own link, the bits in a symbol. By default those of its
            `QAMMapper`, or 1.
        batch_size: Examples per call. By default about 130,000 bits.
        progress: Whether to show a progress bar.

    >>> result = error_rates(OFDMLink(), snr_db=[10, 14], num_examples=2000, progress=False)
    >>> [f"{ber:.0e}" for ber in result.ber]
    ['4e-02', '3e-03']
    """
    simulator = Simulator(link, num_bits, bits_per_symbol)
    points = simulator.points(snr_db)
    layout = simulator.layout
    checks.integer("min_errors", min_errors)
    checks.number("confidence", confidence, 0.5, 0.999999)
    if num_examples is not None:
        limit = checks.integer("num_examples", num_examples)
    elif max_examples is not None:
        limit = checks.integer("max_examples", max_examples)
    else:
        limit = -(-DEFAULT_MAX_BITS // layout.num_bits)

    batch_size = simulator.batch_size if batch_size is None else batch_size
    counter = ErrorCounter(layout, len(points))
    running = np.arange(len(points))
    bar = tqdm(total=limit, unit=" examples", disable=not progress, leave=False, unit_scale=True)
    with borrowed(link, seed), bar:
        for bits, count in batches(layout, limit, seed, batch_size):
            receive = simulator.send(bits, count_errors)
            for point in running.tolist():
                counter.add(point, receive(points[point].tolist())[..., :count])
            bar.update(count)
            if num_examples is None:
                bits_wrong, _, blocks_wrong = counter.errors.min(axis=2).T
                is_short = (bits_wrong < min_errors) | (
                    blocks_wrong * ERRORS_PER_BLOCK < min_errors
                )
                running = np.flatnonzero(is_short)
                if not running.size:
                    break

    rates = counter.rates()
    intervals = counter.intervals(confidence)
    fields: dict[str, Any] = {"confidence": confidence, "needs": simulator.needs}
    for index, kind in enumerate(("ber", "ser", "bler")):
        for end, values in (("", rates[:, index]), ("_interval", intervals[:, index])):
            fields |= {kind + end: values[:, 0], f"user_{kind}{end}": values[:, 1:]}
    if isinstance(link, Link):
        fields |= _figures_of(link, points, fields["user_bler"], fields["user_bler_interval"])
    return ErrorRates(points, counter.examples, counter.errors[:, 0, 0], **fields)


def _figures_of(
    link: Link, snr_db: np.ndarray, bler: np.ndarray, interval: np.ndarray
) -> dict[str, Any]:
    figures = {
        "throughput": (1 - bler) @ link.user_rates,
        "throughput_interval": link.user_rates @ (1 - interval[..., ::-1]),
    }
    if link.grid is not None:
        spacing = link.subcarrier_spacing
        figures["occupied_bandwidth"] = spacing and spacing * link.num_subcarriers
        figures["peak_snr_db"] = snr_db + to_db(link.amplifier.saturation**2)
    return figures
