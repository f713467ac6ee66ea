from collections.abc import Callable

from keras import ops

from keras_noma_papr import checks
from keras_noma_papr.backend.sionna_bridge import sionna_phy
from keras_noma_papr.backend.tensors import Tensor
from keras_noma_papr.links.link import Link
from keras_noma_papr.ops.units import ebno_to_snr_db


def monte_carlo(link: Link) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """A link as the `mc_fun(batch_size, ebno_db)` of Sionna's `sim_ber` and `PlotBER.simulate`.

    It returns the bits and the hard decisions, in every `graph_mode`, and leaves the link's SNR as
    it was. Eb/N0 is `snr_db` over `link.rate`: behind an amplifier, Eb is counted at the saturated
    power. With several users it sets the first one's SNR, and the others keep their distance.

    >>> from sionna.phy.utils import sim_ber
    >>> ber, bler = sim_ber(monte_carlo(OFDMLink()), [7.0], 500, 1, verbose=False)
    >>> f"{ber[0]:.0e}"
    '4e-02'
    """
    checks.instance("link", link, Link, "a link, such as OFDMLink()")
    source = sionna_phy().mapping.BinarySource()
    offset_db = float(ebno_to_snr_db(0.0, link.rate))

    def mc_fun(batch_size: Tensor, ebno_db: Tensor) -> tuple[Tensor, Tensor]:
        bits = source([batch_size, link.num_bits])
        own = link.channel.level_db
        snr_db = own - ops.max(own) + ops.cast(ebno_db, "float32") + offset_db
        return bits, ops.cast(link.detect(link.propagate(bits), snr_db) > 0, bits.dtype)

    return mc_fun
