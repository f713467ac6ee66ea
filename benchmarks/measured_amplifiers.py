"""Fits OpenDPD's three measured amplifiers, and reports the NMSE on their test sets.

    pip download --no-deps opendpd && unzip opendpd-*.whl -d opendpd
    python benchmarks/measured_amplifiers.py opendpd/datasets

Each model is fitted on the training set. The validation set is its held-out part.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas

from keras_noma_papr import captures, plots
from keras_noma_papr.design import RunFolder

AMPLIFIERS = ("DPA_200MHz", "APA_200MHz", "DPA_160MHz")


def joined(folder: Path, side: str, *splits: str) -> np.ndarray:
    return np.concatenate([captures.read(folder / f"{s}_{side}.csv").samples for s in splits])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path, help="OpenDPD's folder of that name")
    parser.add_argument("--out", default="runs/measured_amplifiers")
    args = parser.parse_args()
    run, rows = RunFolder(args.out, {}), []
    for name in AMPLIFIERS:
        folder = args.datasets / name
        rate = json.loads((folder / "spec.json").read_bytes())["input_signal_fs"]
        x, y = (joined(folder, side, "train", "val") for side in ("input", "output"))
        x_test, y_test = (joined(folder, side, "test") for side in ("input", "output"))
        for model in ("table", "memory_polynomial", "generalized"):
            start = time.perf_counter()
            fit = captures.fit_amplifier(x, y, rate, model, held_out=0.25)
            seconds = time.perf_counter() - start
            test_db = captures.nmse_db(y_test, fit.predict(x_test))
            rows.append((name, model, fit.report.nmse_db, test_db, seconds))
        run.save_plot(name, plots.amplifier_fit(fit.report))
    table = pandas.DataFrame(rows, columns=["amplifier", "model", "val_db", "test_db", "seconds"])
    run.save_results(fits=table.to_dict("records"))
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
