"""Retrains a preset: `python -m keras_noma_papr.presets NAME --out DIR`."""

import argparse
import importlib
import pkgutil
from collections.abc import Callable

import keras

from keras_noma_papr.links.link import Link
from keras_noma_papr.presets import recipes
from keras_noma_papr.runs.run_folder import RunFolder


def main() -> None:
    known: dict[str, Callable[[RunFolder], Link]] = {}
    for module in pkgutil.iter_modules(recipes.__path__, f"{recipes.__name__}."):
        known |= importlib.import_module(module.name).RECIPES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=sorted(known))
    parser.add_argument("--out", default="runs/presets")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    keras.utils.set_random_seed(args.seed)
    run = RunFolder(args.out, vars(args))
    # A copy has no optimiser state, which would triple the file.
    known[args.name](run).replace().save(path := run.path / f"{args.name}.keras")
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
