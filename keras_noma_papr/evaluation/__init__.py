"""Measurements on any link, as plain results that print, save and plot."""

from keras_noma_papr.evaluation.carrier_limits import Conformance, conformance
from keras_noma_papr.evaluation.comparison import backoff_sweep, compare, compare_streams
from keras_noma_papr.evaluation.error_rate import ErrorRates, error_rates
from keras_noma_papr.evaluation.error_vector import evm
from keras_noma_papr.evaluation.gaussian_access import GaussianNOMA, GaussianOMA, broadcast_capacity
from keras_noma_papr.evaluation.handset_power import (
    PowerReduction,
    power_reduction,
    saturated_power_dbm,
)
from keras_noma_papr.evaluation.information_rate import (
    AchievableRates,
    achievable_rates,
)
from keras_noma_papr.evaluation.limits import backoff_for_acpr
from keras_noma_papr.evaluation.net_gains import NetGains, net_gain, release_15_link
from keras_noma_papr.evaluation.operating_points import OperatingPoints
from keras_noma_papr.evaluation.outage import FadingRates, fading_rates
from keras_noma_papr.evaluation.precoding import (
    PowerLoss,
    RadiationPattern,
    power_loss,
    radiation_pattern,
)
from keras_noma_papr.evaluation.rate_regions import RateRegion, rate_region, snr_for_time_sharing
from keras_noma_papr.evaluation.results import Result, load
from keras_noma_papr.evaluation.signal_quality import (
    PAPRDistribution,
    Spectrum,
    cubic_metric,
    papr_ccdf,
    spectrum,
)
from keras_noma_papr.evaluation.sionna_simulation import monte_carlo
from keras_noma_papr.evaluation.snr_search import snr_for_ber, snr_for_bler, snr_for_rate
from keras_noma_papr.evaluation.streams import Stream, stream
from keras_noma_papr.evaluation.theory import qam_ber

__all__ = [
    "AchievableRates",
    "Conformance",
    "ErrorRates",
    "FadingRates",
    "GaussianNOMA",
    "GaussianOMA",
    "NetGains",
    "OperatingPoints",
    "PAPRDistribution",
    "PowerLoss",
    "PowerReduction",
    "RadiationPattern",
    "RateRegion",
    "Result",
    "Spectrum",
    "Stream",
    "achievable_rates",
    "backoff_for_acpr",
    "backoff_sweep",
    "broadcast_capacity",
    "compare",
    "compare_streams",
    "conformance",
    "cubic_metric",
    "error_rates",
    "evm",
    "fading_rates",
    "load",
    "monte_carlo",
    "net_gain",
    "papr_ccdf",
    "power_loss",
    "power_reduction",
    "qam_ber",
    "radiation_pattern",
    "rate_region",
    "release_15_link",
    "saturated_power_dbm",
    "snr_for_ber",
    "snr_for_bler",
    "snr_for_rate",
    "snr_for_time_sharing",
    "spectrum",
    "stream",
]
