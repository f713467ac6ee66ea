"""Limits on unwanted emissions and power reduction: TS 38.101-1 and TS 38.104."""

import math

import numpy as np

from keras_noma_papr.standards.nr import NRCarrier
from keras_noma_papr.standards.slot import Slot

HANDSET_POWER_DBM = 23.0  # power class 3

# Table 6.2.2-1, power class 3: by transform precoding and bits per symbol, in the order below.
ALLOCATIONS = ("edge", "outer", "inner")
POWER_REDUCTIONS_DB = {
    (True, 1): (0.5, 0.5, 0.0),
    (True, 2): (1.0, 1.0, 0.0),
    (True, 4): (2.0, 2.0, 1.0),
    (True, 6): (2.5, 2.5, 2.5),
    (True, 8): (4.5, 4.5, 4.5),
    (False, 2): (3.0, 3.0, 1.5),
    (False, 4): (3.0, 3.0, 2.0),
    (False, 6): (3.5, 3.5, 3.5),
    (False, 8): (6.5, 6.5, 6.5),
}

# Clauses 6.4.2.4 and 6.4.2.4.1: the equaliser's ripple over the central half of the allocation and
# over all of it, at least 3 MHz inside the band. Shaped pi/2-BPSK may have more.
RIPPLE_DB, SHAPED_RIPPLE_DB = (4.0, 4.0), (6.0, 14.0)

# Table 6.4.2.3-1: above each output power in dBm, the I/Q image in dB and carrier leakage in dBc.
MODULATOR_FAULTS_DB = ((10, -28, -28), (0, -25, -25), (-30, -25, -20), (-math.inf, -25, -10))

# The mask's filters step by this share of their width.
MASK_STEP = 0.25


def emission_mask(carrier: NRCarrier) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre and width in hertz of each measurement filter, and its limit in dBm.

    For a handset this is Table 6.5.2.2-1 of TS 38.101-1. For a base station it is Table 6.6.4.2.1-2
    of TS 38.104 (wide area, category A, above 1 GHz), as far as the second adjacent channel.
    """
    filters, edge = [], carrier.bandwidth / 2
    for start, stop, width, first_dbm, slope in _mask_segments(carrier):
        if stop - start >= width:
            count = math.ceil((stop - start - width) / (MASK_STEP * width)) + 1
            offsets = np.linspace(start + width / 2, stop - width / 2, count)
            limits = first_dbm + slope * (offsets - offsets[0])
            filters += [
                np.broadcast_arrays(side * (edge + offsets * 1e6), width * 1e6, limits)
                for side in (-1, 1)
            ]
    centres, widths, limits_dbm = np.concatenate(filters, axis=1)
    return centres, widths, limits_dbm


def _mask_segments(carrier: NRCarrier) -> list[tuple[float, ...]]:
    """From and to an offset from the edge, the filter's width, all in MHz; dBm, and dB per MHz."""
    width = carrier.bandwidth / 1e6
    if carrier.station == "base_station":
        return [(0, 5, 0.1, -7, -1.4), (5, 10, 0.1, -14, 0), (10, 2 * width, 1, -13, 0)]
    nearest = (0, 1, 0.03, -24, 0) if width >= 50 else (0, 1, width / 100, -13, 0)
    far = max(width, 6)
    return [nearest, (1, 5, 1, -10, 0), (5, far, 1, -13, 0), (far, width + 5, 1, -25, 0)]


def shoulder_db(evm_limit: float, distance: np.ndarray) -> np.ndarray:
    """The sloping term of the limit on in-band emissions, so many allocations from the edge."""
    return 20 * math.log10(evm_limit) - 3 - 5 * distance


def in_band_limits_db(slot: Slot, evm_limit: float, power_dbm: float) -> np.ndarray:
    """The most power in each resource block, over that of an allocated one; `inf` in those.

    This is Table 6.4.2.3-1 of TS 38.101-1.
    """
    total, count, blocks = slot.carrier.num_resource_blocks, slot.num_blocks, slot.blocks
    index = np.arange(total)
    block_dbm = power_dbm - 10 * math.log10(count)
    distance = np.maximum(blocks.start - index, index - blocks[-1])
    floor_db = max(
        -25 - 10 * math.log10(total / count),
        -57 + 10 * math.log10(slot.carrier.subcarrier_spacing / 15e3) - block_dbm,
    )
    general_db = np.maximum(shoulder_db(evm_limit, (distance - 1) / count), floor_db)
    image_db, leakage_db = next(row[1:] for row in MODULATOR_FAULTS_DB if power_dbm > row[0])
    is_image = np.isin(total - 1 - index, blocks)
    is_central = abs(index - (total - 1) / 2) < 1
    limits = 10 ** (general_db / 10) + is_image * 10 ** (image_db / 10)
    limits += is_central * count * 10 ** (leakage_db / 10)
    return np.where(distance > 0, np.maximum(10 * np.log10(limits), -30), np.inf)
