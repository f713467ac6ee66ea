"""The figures of docs/noma.md: `python -m benchmarks.noma [PART ...]`. It resumes."""

import argparse
import resource
import time

import keras
import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from keras_noma_papr import (
    BlockFading,
    ClipAndFilter,
    CodedLink,
    DFTSpread,
    ExactMAP,
    HardSIC,
    NOMALink,
    NOMAOFDMLink,
    OrthogonalAccess,
    PowerDomain,
    SICNet,
    design,
    evaluation,
    plots,
    presets,
)
from keras_noma_papr.plots.base import COLOURS, axes

QUIET = {"progress": False}


def rates(link, count=500_000):
    return evaluation.error_rates(link, [link.snr_db], count, **QUIET).user_ser[0]


def seeds(run):
    """The recipe of examples/noma_downlink.py, from ten seeds."""

    def mean_error_rate(seed):
        link = design.train_noma(NOMALink(output="messages"), epochs=1, verbose=0)
        return rates(link, 1_000_000).mean()

    return design.sweep(mean_error_rate, design.combinations(seed=range(10)), run)


def three_users(run):
    """The training loss in nats a bit, of tuned Gray superposition and of ten learned designs."""
    options = {"snr_db": (35, 25, 15), "fading": BlockFading()}
    gray = NOMALink((2, 2, 2), 1, PowerDomain(), **options)

    def loss(link, count=1_000_000, seed=1):
        rates = evaluation.achievable_rates(link, [link.snr_db], count, seed).user_rate
        return float(np.log(2) * (1 - rates.mean() / 2))

    def gray_loss(log_shares):
        shares = softmax([*log_shares, 0])
        gray.encoder.codebook = PowerDomain(shares).codebook(gray.bits_per_user, 1)
        return loss(gray, 200_000, seed=0)

    def learned(seed):
        link = design.train_noma(NOMALink(gray.bits_per_user, **options), epochs=1, verbose=0)
        return loss(link), rates(link).tolist()

    best = minimize(gray_loss, [-4, -2], method="Nelder-Mead", options={"xatol": 0.02}).x
    gray_loss(best)
    designs = design.sweep(learned, design.combinations(seed=range(10)), run)
    return {"shares": softmax([*best, 0]), "gray": (loss(gray), rates(gray)), "learned": designs}


def trade_off(run):
    result = design.noma_trade_off(NOMALink(output="messages"), run=run)
    run.save_plot("noma-trade-off", plots.trade_off(result))
    return {"beaten": result.beaten(), "designs": result}


def long_blocks(run):
    """The strong user's SNR at which both users of (4, 4) reach a message error rate of 1e-3."""
    learned = presets.load("noma-4-4")
    links = {"Learned": learned}
    for share in (0.055, 0.06, 0.065, 0.07):
        links[f"Gray {share}"] = learned.replace(
            constellation=PowerDomain((share, 1 - share)), detector=HardSIC()
        )
    return {name: crossing(link, np.arange(21.5, 23.1, 0.3)) for name, link in links.items()}


def crossing(link, points):
    worst = evaluation.error_rates(link, points, 2_000_000, **QUIET).user_ser.max(axis=1)
    return np.interp(3, -np.log10(worst), points, left=-np.inf, right=np.inf)


def many_users(run):
    """Four users and 12 bits, with the cost of a training step."""
    link = NOMALink((4, 3, 3, 2), 3, snr_db=(24, 18, 12, 6), output="messages")
    classical = link.replace(constellation=PowerDomain(), detector=HardSIC())
    start = time.process_time()
    design.train_noma(link, 1000, 2, batch_size=1000, verbose=2)
    return {
        "cpu_seconds": time.process_time() - start,
        "peak_gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "weights": sum(int(np.prod(weight.shape)) for weight in link.trainable_weights),
        "learned": rates(link, 100_000),
        "classical": rates(classical, 100_000),
    }


def fading(run):
    """Receivers of one fixed Gray codebook, as the noise on the channel response grows."""

    def receivers(k_factor, error_db):
        channel = {"fading": BlockFading(k_factor), "channel_knowledge": "noisy"}
        parts = (2, 2), 1, PowerDomain((0.138, 0.862)), HardSIC(), (30, 21)
        sic = NOMALink(*parts, output="messages", estimation_error_db=error_db, **channel)
        learned = sic.replace(detector=SICNet((32, 32), noise_aware=True))
        design.train_noma(learned, 3000, 1, batch_size=1000, learning_rate=0.01, verbose=0)
        return {"Hard SIC": rates(sic, 200_000), "SICNet": rates(learned, 200_000)}

    points = design.combinations(k_factor=[0], error_db=[-200, -20, -10])
    return list(zip(points, design.sweep(receivers, points, run), strict=True))


def coded(run):
    """Achievable rates beside the capacity region, and block error rates with LDPC codes."""
    snr_db, shares = (15, 6), np.linspace(0.005, 0.995, 67)
    exact = NOMALink(constellation=PowerDomain(), detector=ExactMAP())
    train = design.retrainer(NOMALink(), 1500, epochs=1, verbose=0)

    def pair(link):
        return evaluation.achievable_rates(link, [snr_db], 100_000).user_rate[0]

    def swept(recipe, shares):
        for share in shares:
            exact.encoder.codebook = recipe((share, 1 - share)).codebook((2, 2), 1)
            yield pair(exact)

    region = {
        "Capacity": evaluation.broadcast_capacity(snr_db, np.stack([shares, 1 - shares], 1)),
        "Gray superposition": np.array(list(swept(PowerDomain, shares[:24]))),
        "Orthogonal access": np.array(list(swept(OrthogonalAccess, shares[::3]))),
        "Learned": np.array([pair(train((weight, 1 - weight))) for weight in (0.2, 0.8, 0.5)]),
    }
    ax = axes(None, "Strong user's rate (bits a symbol)", "Weak user's rate (bits a symbol)")
    for (name, points), colour in zip(region.items(), ("black", *COLOURS), strict=False):
        ax.plot(*points.T, "o" if name == "Learned" else "-", color=colour, label=name)
    ax.set(xlim=(0, 3), ylim=(0, 2.4))
    ax.legend(fontsize="small")
    run.save_plot("noma-rates", ax)

    exact.encoder.codebook = PowerDomain((0.138, 0.862)).codebook((2, 2), 1)
    links = {"Learned, SICNet": train((0.5, 0.5)), "Gray, MAP": exact}
    curves = {
        name: evaluation.error_rates(
            CodedLink(link, (0.8, 0.6), 500), np.arange(12, 15.6, 0.5), 200, batch_size=100
        )
        for name, link in links.items()
    }
    ax = plots.error_rates(curves, rate="ser")
    ax.set(ylabel="Block error rate")
    run.save_plot("noma-coded", ax)
    return {"learned_rates": region["Learned"], "gray_rates": pair(links["Gray, MAP"]), **curves}


def joint(run):
    """The strong user's peak SNR at which both users reach BER 1e-3, at an ACPR of -45 dB."""

    def classical(taper, clipping_db):
        base = {} if taper is None else {"base": DFTSpread(taper)}
        waveform = ClipAndFilter(clipping_db, **base)
        link = NOMAOFDMLink(waveform, constellation=PowerDomain((0.08, 0.92)), detector=HardSIC())
        link.input_backoff_db = evaluation.backoff_for_acpr(link, -45)
        found = {}
        for share in (0.065, 0.08, 0.1):
            link.encoder.codebook = PowerDomain((share, 1 - share)).codebook((2, 2), 1)
            link.calibrate()
            found[share] = evaluation.snr_for_ber(link, 1e-3, min_errors=1000, **QUIET)
        return found

    points = [{"taper": None, "clipping_db": db} for db in (6, 7)]
    points += [{"taper": 0.2, "clipping_db": db} for db in (3.5, 4.5)]
    baselines = list(zip(points, design.sweep(classical, points, run), strict=True))
    verdict = design.Specification(-45).check(presets.load("noma-ofdm72-acpr45"), seed=7)
    return {"classical": baselines, "learned": verdict}


if __name__ == "__main__":
    studies = many_users, seeds, three_users, trade_off, long_blocks, fading, coded, joint
    parts = {study.__name__: study for study in studies}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--out", default="runs/noma_benchmarks")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    run = design.RunFolder(args.out, {})
    for name in args.parts or parts:
        keras.utils.set_random_seed(0)
        print(name, run.keep(name, lambda part=parts[name]: part(run)), flush=True)
