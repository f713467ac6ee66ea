"""From bits to samples: codes, constellations, pilots and the transmitters that hold them."""

from keras_noma_papr.transmitters.access import BeamNOMA, RateSplitting, SpatialMultiplexing
from keras_noma_papr.transmitters.codes import LDPC
from keras_noma_papr.transmitters.constellations import (
    Constellation,
    LearnedConstellation,
    OrthogonalAccess,
    PowerDomain,
)

__all__ = [
    "LDPC",
    "BeamNOMA",
    "Constellation",
    "LearnedConstellation",
    "OrthogonalAccess",
    "PowerDomain",
    "RateSplitting",
    "SpatialMultiplexing",
]
