"""One function at many points, on any executor."""

import concurrent.futures as futures
import functools
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import keras
from tqdm import tqdm

from keras_noma_papr import checks
from keras_noma_papr.backend.training import undisturbed_seeds
from keras_noma_papr.evaluation.results import load, plain, write_json
from keras_noma_papr.runs.run_folder import RunFolder


def combinations(**values: Iterable[Any]) -> list[dict[str, Any]]:
    """Every combination of the values, as points for `sweep`. The last name varies fastest.

    >>> combinations(backoff_db=[3, 6], seed=[0])
    [{'backoff_db': 3, 'seed': 0}, {'backoff_db': 6, 'seed': 0}]
    """
    lists = [checks.sequence(name, items, "a list of values") for name, items in values.items()]
    return [dict(zip(values, point, strict=True)) for point in itertools.product(*lists)]


def sweep(
    function: Callable[..., Any],
    points: Iterable[Mapping[str, Any]],
    run: RunFolder,
    *,
    executor: futures.Executor | None = None,
    name: str | None = None,
    seed: int = 0,
    progress: bool = True,
) -> list[Any]:
    """`function(**point)` at each point, in their order.

    Keras is seeded with `seed` before each point, or with the point's own `seed` if it has one.
    So a result depends neither on the number of workers nor on the other points. Each result is
    written to `run` when it arrives. If a point fails, the others still finish before its error is
    raised, and the same call then computes only what is missing. If a result cannot be written, the
    sweep stops at once.

    Args:
        function: Returns results, arrays or JSON's types. For a process pool, define it at the top
            level of a module. Whatever else it depends on belongs in the settings of `run`.
        points: Keyword arguments, in JSON's types. See `combinations`.
        run: Keeps the finished points. Only the calling process writes to it.
        executor: A `ProcessPoolExecutor` that spawns its workers, or a Dask client's
            `get_executor()` with one thread per worker. By default the points run here, in turn.
        name: Tells this sweep from others in `run`. By default it is the function's name.
    """
    checks.instance("run", run, RunFolder, "a RunFolder, such as RunFolder('runs/sweep', {})")
    checks.integer("seed", seed, 0)
    if isinstance(executor, futures.ThreadPoolExecutor):
        what = "a pool of processes, because threads share one random state"
        raise ValueError(checks.expected("executor", what, executor))
    name = name or getattr(function, "__name__", "")
    if not re.fullmatch(r"\w[\w.-]*", name):
        what = "a plain word, which a lambda or a partial function must be given"
        raise ValueError(checks.expected("name", what, name))
    points = checks.sequence("points", points, "a list of dicts of keyword arguments")
    paths = [run.progress / name / _file_name(point, seed) for point in points]
    missing = {path: point for path, point in zip(paths, points, strict=True) if not path.exists()}

    (run.progress / name).mkdir(parents=True, exist_ok=True)
    task = functools.partial(_run_point, function, seed)
    errors = []
    pending = {executor.submit(task, x): path for path, x in missing.items()} if executor else {}
    outcomes: Iterable[tuple[Path, Callable[[], Any]]] = (
        ((pending[future], future.result) for future in futures.as_completed(pending))
        if executor
        else ((path, functools.partial(task, point)) for path, point in missing.items())
    )
    try:
        for path, outcome in tqdm(outcomes, name, len(missing), False, disable=not progress):
            try:
                result = outcome()
            except Exception as error:
                error.add_note(f"At the point {missing[path]}. Finished points are kept.")
                errors.append(error)
            else:  # if this fails, so would the rest
                write_json(path, result)
    finally:  # after an interrupt, keep what has arrived, and start nothing more
        for future, path in pending.items():
            if not future.cancel() and future.done() and not (future.exception() or path.exists()):
                write_json(path, future.result())
    if errors:
        raise errors[0]
    return [load(path) for path in paths]


def _file_name(point: Any, seed: int) -> str:
    what = "dicts of numbers, text and lists; build other objects inside `function`"
    try:
        text = json.dumps([plain({**point}), seed], sort_keys=True)
    except TypeError as error:
        raise TypeError(checks.expected("points", what, point)) from error
    return f"{hashlib.sha256(text.encode()).hexdigest()[:24]}.json"


def _run_point(function: Callable[..., Any], seed: int, point: Mapping[str, Any]) -> Any:
    with undisturbed_seeds():
        keras.utils.set_random_seed(int(point.get("seed", seed)))
        return plain(function(**point))
