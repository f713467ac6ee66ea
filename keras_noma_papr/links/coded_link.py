from collections.abc import Sequence
from typing import Any, Self

from keras_noma_papr import checks
from keras_noma_papr.configurable import register
from keras_noma_papr.links.link import Link
from keras_noma_papr.transmitters.codes import LDPC


@register
class CodedLink(Link):
    """Any link inside Sionna's 5G LDPC code: information bits to their decoded logits.

    Each user has a code of its own, and an example is one codeword per user. A whole block counts
    as a symbol, so in `evaluation.error_rates` the `ser` and `user_ser` are block error rates.
    It is the same as giving the link a `code`, except that the link is shared.

    Args:
        link: The link that carries the codewords. It is shared, not copied: so are its SNR and
            its weights.
        code_rate, uses_per_codeword, iterations: As in `LDPC`.

    >>> coded = CodedLink(OFDMLink(snr_db=11), code_rate=1 / 2, uses_per_codeword=2)
    >>> bits = coded.random_bits(8, seed=0)
    >>> bits.shape, float(BitErrorRate()(bits, coded(bits)))
    ((8, 144), 0.0)
    """

    def __init__(
        self,
        link: Link,
        code_rate: float | Sequence[float] = 0.5,
        uses_per_codeword: int = 1,
        iterations: int = 20,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.link = checks.instance("link", link, Link, "a link, such as OFDMLink()")
        checks.one_of("link.code", link.code, [None])
        code = LDPC(code_rate, uses_per_codeword, iterations)
        self.__dict__.update(code.arguments())
        parts = link.uncoded, link.front_end, link.channel, link.receivers
        self.assemble(
            *parts,
            needs=link.needs,
            weight_store=link.weight_store,
            code=code,
            pilot_period=link.pilot_period,
        )
        self.penalty_layers = list(link.penalty_layers)

    def calibrate(self) -> None:
        self.link.calibrate()

    def __dir__(self) -> list[str]:
        # Keras saves what it finds here, and format 1 has the shared parts under `link`.
        shared = ("amplifier", "back_off", "encoder", "fading", "front_end", "impairments")
        return [name for name in super().__dir__() if name not in shared]

    def replace(self, **changes: Any) -> Self:
        """A new coded link around a copy of the link, with some of its own arguments changed."""
        link = changes.pop("link") if "link" in changes else self.link.replace()
        return type(self)(**{**self.arguments(), "link": link, **changes})
