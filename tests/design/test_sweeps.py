import multiprocessing
import random
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

import keras
import pytest

from keras_noma_papr import design
from keras_noma_papr.design import RunFolder, combinations, sweep
from tests.design.sweep_tasks import noisy_error_rates


def errors(folder, points, executor=None):
    run = RunFolder(folder, {})
    results = sweep(noisy_error_rates, points, run, executor=executor, progress=False)
    return [int(result.bit_errors[0]) for result in results]


def finished(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.json")}


@pytest.fixture
def points(tmp_path):
    return combinations(snr_db=[0, 1, 3], seed=[0, 1], crash_file=[str(tmp_path / "crash")])


def test_a_point_does_not_depend_on_the_others(points, tmp_path):
    every = errors(tmp_path / "every", points)
    assert len(set(every)) == 6
    assert errors(tmp_path / "some", points[::-2]) == every[::-2]


def test_seeds_are_those_of_keras_whoever_else_draws_from_random(tmp_path):
    def layer_seed(stray_draws, own_seed=None):
        if own_seed:
            keras.utils.set_random_seed(own_seed)
        for _ in range(stray_draws):
            random.random()
        return keras.initializers.GlorotUniform().seed

    points = combinations(own_seed=[None, 7], stray_draws=[0, 3])
    seeds = sweep(layer_seed, points, RunFolder(tmp_path, {}), seed=5, progress=False)
    assert seeds == [layer_seed(0, 5)] * 2 + [layer_seed(0, 7)] * 2


@pytest.mark.parametrize(("error", "left"), [(OSError, [2]), (KeyboardInterrupt, [2, 3])])
def test_a_restart_computes_only_what_is_missing(error, left, tmp_path):
    def square(x):
        calls.append(x)
        if x == broken:
            raise error
        return x * x

    calls, broken = [], 2
    with pytest.raises(error):
        sweep(square, combinations(x=[1, 2, 3]), RunFolder(tmp_path, {}), progress=False)
    calls, broken = [], None
    assert sweep(square, combinations(x=[1, 2, 3]), RunFolder(tmp_path, {})) == [1, 4, 9]
    assert calls == left


@pytest.mark.slow
def test_a_process_pool_that_loses_a_worker(points, tmp_path):
    expected, spawn = errors(tmp_path / "here", points), multiprocessing.get_context("spawn")
    (tmp_path / "crash").touch()
    with ProcessPoolExecutor(1, spawn) as pool, pytest.raises(BrokenExecutor):
        errors(tmp_path / "pool", points, pool)
    before = finished(tmp_path / "pool")
    assert len(before) == 4
    with ProcessPoolExecutor(2, spawn) as pool:
        assert errors(tmp_path / "pool", points, pool) == expected
    assert before.items() < finished(tmp_path / "pool").items()


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker(points, tmp_path):
    from dask.distributed import Client, LocalCluster

    expected = errors(tmp_path / "here", points)
    (tmp_path / "crash").touch()
    private = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    private["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster,
        Client(cluster) as client,
    ):
        assert errors(tmp_path / "dask", points, client.get_executor()) == expected
    assert not (tmp_path / "crash").exists()


@pytest.mark.parametrize(
    "wrong",
    [
        {"points": [{"x": object()}]},
        {"points": [3]},
        {"run": "runs"},
        {"name": "../up"},
        {"executor": ThreadPoolExecutor()},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_errors_name_the_argument(wrong, tmp_path):
    with pytest.raises((TypeError, ValueError), match=f"`{next(iter(wrong))}`"):
        sweep(dict, **{"points": [{"x": 1}], "run": RunFolder(tmp_path, {})} | wrong)


def test_a_sweep_that_cannot_save_stops(tmp_path):
    run, calls = design.RunFolder(tmp_path, {}), []

    def block_the_folder(x):
        calls.append(x)
        (run.progress / "block_the_folder").rmdir()
        (run.progress / "block_the_folder").touch()

    with pytest.raises(OSError):
        design.sweep(block_the_folder, design.combinations(x=[1, 2, 3]), run)
    assert calls == [1]
