"""From bits to samples: codes, constellations, pilots and the transmitters that hold them."""

from keras_noma_papr.transmitters.codes import LDPC
from keras_noma_papr.transmitters.constellations import (
    Constellation,
    LearnedConstellation,
    OrthogonalAccess,
    PowerDomain,
)

__all__ = ["LDPC", "Constellation", "LearnedConstellation", "OrthogonalAccess", "PowerDomain"]
