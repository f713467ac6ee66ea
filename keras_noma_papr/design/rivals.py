"""The classical waveforms that any result should stand beside."""

import functools
from typing import Any

from keras_noma_papr.design.classical import tune_classical
from keras_noma_papr.design.rates import orders_for
from keras_noma_papr.design.specification import Specification
from keras_noma_papr.links.ofdm_link import OFDMLink
from keras_noma_papr.runs.run_folder import RunFolder
from keras_noma_papr.waveforms import ClipAndFilter, DFTSpread, PlainOFDM


def classical_rivals(
    link: OFDMLink, specification: Specification, tune: bool = True, run: RunFolder | None = None
) -> dict[str, Any]:
    """Copies of `link` with plain OFDM, DFT-spread OFDM and the best classical waveform, by name.

    Give them to `evaluation.compare`, which sets their back-offs. For a `rate`, the first two get
    the smallest QAM that carries it.

    Args:
        tune: Without it, the third is DFT-spread OFDM with mild clipping, which spares minutes.
        run: Keeps the tuned waveform, so that a second call does not search again.
    """
    plain = link.replace(waveform=PlainOFDM())
    rate = specification.rate
    if rate:
        plain = plain.replace(bits_per_symbol=min(orders_for(plain, rate)))
    search = functools.partial(
        tune_classical, plain, specification.acpr_db, specification.ber, rate=rate
    )
    if tune:
        identity = [plain.arguments(), vars(specification)]
        best = search() if run is None else run.keep_model("classical", search, identity)
    else:  # a denser QAM tolerates less clipping
        best = plain.replace(waveform=ClipAndFilter(plain.bits_per_symbol + 1, 4, DFTSpread(0.15)))
    return {"OFDM": plain, "DFT-spread": plain.replace(waveform=DFTSpread()), "Classical": best}
