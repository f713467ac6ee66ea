"""Two coded users through the amplifier at an ACPR of -45 dB: superposed, or in turns.

python -m benchmarks.noma_rates  # it resumes
"""

import argparse
from collections.abc import Callable

import keras
import pandas

import keras_noma_papr as knp
from benchmarks.coded_rates import studies
from keras_noma_papr import design, evaluation, plots
from keras_noma_papr.presets.recipes.noma import RECIPES, CodedRecipe

ACPR_DB, PRESET = -45, "noma-rate1-0.5-acpr45"
FOR_ONE_USER = ["rate1-acpr45", "rate1.5-acpr45", "rate2-acpr45"]

# By the gap between the users: the strong one's peak SNR, and designs that work near it.
REGIONS = {
    9: (11.5, [RECIPES[PRESET], CodedRecipe((1.45, 0.27), 9, (2, 2), 0.18, 8000)]),
    18: (
        20.0,
        [
            CodedRecipe((1.25, 0.65), 18, (2, 2), 0.33, 8000),
            CodedRecipe((2.4, 0.4), 18, (4, 2), 0.12, 8000),
        ],
    ),
}

# About what a single classical user has at the SNRs of the wider gap.
FURTHER_RATES = (0.7, 3.4)

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--out", default="runs/noma_rates")
parser.add_argument("--gaps-db", nargs="+", type=int, choices=REGIONS, default=list(REGIONS))
args = parser.parse_args()
run = design.RunFolder(args.out, {})


def kept(name: str, make: Callable[..., knp.Link], *arguments: object) -> knp.Link:
    keras.utils.set_random_seed(0)
    return run.keep_model(name, lambda: make(*arguments).replace())


def tuned(link: knp.Link, rate: object) -> knp.Link:
    best = design.tune_classical(link, ACPR_DB, rate=rate, families=studies.SPREAD, progress=False)
    print(rate, best.waveform, best.constellation, flush=True)
    return best


def superposed(recipe: CodedRecipe) -> knp.Link:
    parts = {"constellation": knp.PowerDomain(), "detector": knp.ExactMAP()}
    link = knp.NOMAOFDMLink(None, recipe.bits_per_user, snr_db=(recipe.gap_db, 0), **parts)
    return tuned(link, recipe.rates)


def joint(recipe: CodedRecipe) -> knp.Link:
    if recipe is RECIPES[PRESET]:
        return knp.presets.load(PRESET)
    return kept(f"learned {recipe.rates}", recipe, run)


classical = [studies.link_of(name, "classical") for name in FOR_ONE_USER]
classical += [kept(f"classical {rate}", tuned, knp.OFDMLink(), rate) for rate in FURTHER_RATES]
learned = [knp.presets.load(name) for name in [*FOR_ONE_USER, "16qam72-acpr45"]]
rows = []
for gap_db in args.gaps_db:
    snr_db, recipes = REGIONS[gap_db]
    gray = [kept(f"gray {recipe.rates}", superposed, recipe) for recipe in recipes]
    trained = [joint(recipe) for recipe in recipes]
    # A region with superposition may also share time with the single-user waveforms of its kind.
    schemes = {
        "Classical, in turns": classical,
        "Classical, with superposition": classical + gray,
        "Learned, in turns": learned + classical,
        "Learned, with superposition": learned + classical + trained,
    }
    levels = snr_db, snr_db - gap_db
    regions = {name: evaluation.rate_region(links, levels) for name, links in schemes.items()}
    ax = plots.rate_region(regions)
    ax.set_title(f"Peak SNRs of {levels[0]:g} and {levels[1]:g} dB, ACPR {ACPR_DB} dB")
    run.save_plot(f"noma-region-{gap_db}", ax)
    for recipe, one_gray, one_trained in zip(recipes, gray, trained, strict=True):
        row = {"gap_db": gap_db, "rates": recipe.rates}
        row["Gray"] = evaluation.snr_for_rate(one_gray, recipe.rates)
        row["Joint"] = evaluation.snr_for_rate(one_trained, recipe.rates)
        for name in list(schemes)[:-1]:
            row[name] = evaluation.snr_for_time_sharing(schemes[name], recipe.rates, (0, gap_db))
        rows.append(row)
run.save_results(rows=rows)
print(pandas.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format))
