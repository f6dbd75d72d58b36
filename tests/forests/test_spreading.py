import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import dask
import pytest

import purecart as pc
from purecart.forests.plans import Plan
from tests.forests.examples import classes, values
from tests.partitions.tables import customers, cut


def slow(then):
    """A recipe for stumps that calls `then` once for each tree."""

    def select(candidates):
        then()
        return pc.highest_gain(candidates)

    return pc.cart(max_depth=1, select=select)


@pytest.mark.parametrize(
    "make",
    [lambda: ThreadPoolExecutor(2), lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_an_executor_grows_the_same_forest(make):
    options = {"trees": 11, "backend": "definition"}
    with make() as executor:
        forest = pc.grow_forest(classes(), executor=executor, **options)
    assert forest == pc.grow_forest(classes(), **options)
    assert len({id(tree.schema) for tree in forest.trees}) == 1


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_the_trees_that_have_not_started(workers, backend, monkeypatch):
    started, threads, draw = [], threading.active_count(), Plan.draw

    def interrupt_the_fifth(plan, index):
        started.append(index)
        if index == 4:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.002)
        return draw(plan, index)

    monkeypatch.setattr(Plan, "draw", interrupt_the_fifth)
    with pytest.raises(KeyboardInterrupt):
        pc.grow_forest(classes(20_000), pc.cart(max_depth=1), trees=2000, workers=workers, backend=backend)
    assert len(started) < 500
    assert threading.active_count() <= threads


def test_an_error_in_a_tree_reaches_the_caller_and_cancels_the_rest():
    started = []

    def fail():
        started.append(None)
        time.sleep(0.05)
        raise ZeroDivisionError

    with ThreadPoolExecutor(1) as executor, pytest.raises(ZeroDivisionError):
        pc.grow_forest(classes(), slow(fail), executor=executor, workers=10)
    assert len(started) < 10


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_a_bar_in_a_terminal_only(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    pc.grow_forest(classes(), slow(lambda: time.sleep(0.1)), trees=13, workers=1)
    assert ("/13" in capsys.readouterr().err) == is_terminal


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("wrap", [lambda client: client, lambda client: client.get_executor()])
def test_dask_sends_the_table_once_and_not_with_each_batch(client, wrap, monkeypatch):
    pickled, reduce = [], pc.Dataset.__reduce__
    monkeypatch.setattr(pc.Dataset, "__reduce__", lambda data: pickled.append(data) or reduce(data))
    options = {"trees": 16, "backend": "definition"}
    forest = pc.grow_forest(values(), pc.cart(max_depth=2), executor=wrap(client), **options)
    assert len(pickled) == 1
    assert forest == pc.grow_forest(values(), pc.cart(max_depth=2), **options)


def test_dask_finishes_when_a_worker_is_killed_midway(client, tmp_path):
    victim = next(iter(client.run(os.getpid).values()))
    log = tmp_path / "trees"

    def die_at_the_fourth_tree():
        with log.open("a") as file:
            print(os.getpid(), file=file)
        if os.getpid() == victim and log.read_text().split().count(str(victim)) == 4:
            os.kill(victim, signal.SIGKILL)
        time.sleep(0.02)

    forest = pc.grow_forest(values(), slow(die_at_the_fourth_tree), trees=24, executor=client)
    assert forest == pc.grow_forest(values(), pc.cart(max_depth=1), trees=24)
    assert victim not in client.run(os.getpid).values()
    assert len(log.read_text().split()) > 24  # its lost trees were grown again


def test_a_dask_frame_gives_the_same_forest_on_a_cluster_that_loses_a_worker(client, tmp_path):
    table, mark = cut(customers().drop(columns="kind"), 0, 70, 150), tmp_path / "killed"
    client.wait_for_workers(2)

    def die_once():
        with suppress(FileExistsError):
            mark.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)

    def results(recipe):
        forest = pc.grow_forest(pc.regression(table, "amount"), recipe, trees=6, rows_per_tree=60)
        return forest, pc.predict(forest, table).compute().tolist(), pc.evaluate(forest, table)

    found = results(slow(die_once))
    with dask.config.set({"scheduler": "synchronous", "dataframe.shuffle.method": "disk"}):
        assert mark.exists() and found == results(pc.cart(max_depth=1))


def test_an_adaptive_cluster_with_no_worker_starts_one():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 0, "processes": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=2, interval="50ms")
        forest = pc.grow_forest(values(), pc.cart(max_depth=1), trees=6, executor=client)
    assert forest == pc.grow_forest(values(), pc.cart(max_depth=1), trees=6)


def test_no_thread_of_ours_runs_when_a_process_pool_would_fork(monkeypatch):
    before, extra = set(threading.enumerate()), []
    monkeypatch.setattr("purecart.forests.growth.fingerprints", lambda *_: time.sleep(0.2) or ("0", "0"))

    class Pool(Executor):
        def submit(self, work, *arguments):
            extra.extend(set(threading.enumerate()) - before)
            future = Future()
            future.set_result(work(*arguments))
            return future

    assert len(pc.grow_forest(pc.iris(), trees=2, workers=2, executor=Pool()).trees) == 2 and not extra


def test_threads_get_equally_many_trees(monkeypatch):
    sizes = []
    monkeypatch.setattr(Plan, "batch_size", 3)
    tree = pc.grow(pc.iris(), pc.cart(max_depth=0))
    monkeypatch.setattr(Plan, "grow", lambda _, batch, stop: sizes.append(len(batch)) or [tree] * len(batch))
    pc.grow_forest(pc.iris(), trees=10, workers=2, backend="compiled")
    assert sorted(sizes) == [2, 2, 3, 3]
