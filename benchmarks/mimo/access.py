"""The rate that two users can both have from four antennas, in a line of sight."""

import itertools

import numpy as np

import keras_noma_papr as knp
from keras_noma_papr import evaluation

SCHEMES = ["spatial multiplexing", "NOMA", "rate splitting", "time sharing"]
GAPS_DB, PEAK_SNR_DB, NUM_SYMBOLS = (0, 9, 18), 18.0, 112
SHARES = (0.5, 0.75, 0.9, 0.97)  # of the power, for the weaker user


def candidates(scheme: str):
    """The arguments of each link to try."""
    if scheme == "spatial multiplexing":
        for share, alpha, bits in itertools.product(SHARES, (1e-3, 1.0), (2, 4)):
            yield {
                "precoder": knp.RegularizedZeroForcing(alpha, (1 - share, share)),
                "bits_per_symbol": bits,
            }
    if scheme == "NOMA":
        sizes = [((2, 2), share) for share in (0.7, 0.8, 0.9, 0.97)] + [
            ((4, 2), 0.7),
            ((4, 4), 0.93),
        ]
        for (bits, share), aim in itertools.product(sizes, (0.5, 0.85)):
            constellation = knp.PowerDomain((1 - share, share))
            yield {"access": knp.BeamNOMA(bits, constellation, knp.ExactMAP(), (1 - aim, aim))}
    if scheme == "rate splitting":
        equal = [(common, 0.5, None, 0.5) for common in (0.3, 0.6, 0.8)]
        weak = itertools.product((0.5, 0.8, 0.93), (0.02, 0.6), [[1]], (0.85,))
        for (common, share, users, aim), bits in itertools.product([*equal, *weak], (2, 4)):
            access = knp.RateSplitting(common, 2, users, (1 - aim, aim))
            precoder = knp.RegularizedZeroForcing(1.0, (1 - share, share))
            yield {"access": access, "precoder": precoder, "bits_per_symbol": bits}
    if scheme == "time sharing":
        for bits in (2, 4, 6, 8):
            yield {"num_users": 1, "user_angles": [0.0], "bits_per_symbol": bits}


def user_rates(degrees: float, arguments: dict) -> np.ndarray:
    """`[gaps, users]`, at the back-off at which the worst antenna has an ACPR of -45 dB."""
    shared = {"num_antennas": 4, "num_users": 2, "user_angles": np.radians([0, degrees])}
    link = knp.MIMOLink(fading=None, **shared | arguments)
    link.compile(jit_compile=False)
    link.input_backoff_db = evaluation.backoff_for_acpr(link, -45, num_examples=4 * NUM_SYMBOLS)
    points = [[PEAK_SNR_DB, PEAK_SNR_DB - gap][-link.num_users :] for gap in GAPS_DB]
    return evaluation.achievable_rates(link, points, NUM_SYMBOLS, batch_size=NUM_SYMBOLS).user_rate


def rates(degrees: float, scheme: str) -> dict[str, float]:
    found = np.array([user_rates(degrees, arguments) for arguments in candidates(scheme)])
    best = found.min(axis=2).max(axis=0)
    if (
        scheme == "time sharing"
    ):  # each has the array alone, for the share of the time that it needs
        best = 1 / (1 / best[0] + 1 / best)
    return {f"{gap} dB apart": rate for gap, rate in zip(GAPS_DB, best, strict=True)}
