import re
import sys
import threading
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

import purecart as pc
import purecart.testing as pt
from purecart._support import threads


@pytest.mark.parametrize("place", ["notebook", "terminal", "log"])
def test_slow_work_shows_a_bar_only_where_someone_watches(place, monkeypatch, capsys):
    shell = SimpleNamespace(kernel=object()) if place == "notebook" else None
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    monkeypatch.setattr(threads, "PATIENCE", 0)
    assert list(threads.with_progress(iter(range(5)), 5, "trees")) == [0, 1, 2, 3, 4]
    assert ("trees" in capsys.readouterr().err) == (place != "log")


def test_unwatched_work_does_not_import_the_bar(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm", None)
    monkeypatch.setattr(sys, "stderr", None)
    assert list(threads.with_progress(iter(range(5)), 5, "trees")) == [0, 1, 2, 3, 4]


@pytest.fixture
def terminal(monkeypatch, capsys):
    """A function that gives all that has been shown, where every report is shown."""
    bar = threads._bar
    monkeypatch.setattr(threads, "_is_watched", lambda: True)
    monkeypatch.setattr(threads, "PATIENCE", 0)
    monkeypatch.setattr(threads, "_bar", lambda **settings: bar(mininterval=0, **settings))
    return lambda: capsys.readouterr().err


def noise(rows):
    rng = np.random.default_rng(0)
    return pc.classification(rng.random((rows, 4)), rng.integers(0, 2, rows))


def learner(table, recipe):
    return pc.grow(table.data, recipe)


JOBS = {
    "growing by the definition": lambda: pc.grow(noise(60), backend="definition"),
    "growing best first": lambda: pc.grow(noise(60), pc.cart(max_leaves=6), backend="definition"),
    "growing on the engine": lambda: pc.grow(noise(60_000), backend="compiled", workers=1),
    "growing on threads": lambda: pc.grow(noise(60_000), backend="compiled", workers=2),
    "searching": lambda: pc.beam_search(noise(40), pc.cart(max_depth=3), width=2, effort=0.1),
    "searching for the best tree": lambda: pc.optimal_search(
        noise(200), pc.cart(max_depth=3), backend="compiled"
    ),
    "nodes": lambda: pt.check_tree(pc.grow(noise(30)), noise(30)),
    "cases": lambda: pt.check_learner(learner, laws=pt.LAWS[:1], examples=5),
}


@pytest.mark.parametrize("job", JOBS)
def test_long_work_shows_how_far_it_has_come(job, terminal, monkeypatch):
    monkeypatch.setattr("purecart._engine.growth.driver.MOST_CELLS", 500_000)
    JOBS[job]()
    shown = [int(share) for share in re.findall(rf"{job.split()[0]}: +(\d+)%", terminal())]
    assert len(set(shown)) > 2 and shown == sorted(shown) and shown[-1] <= 100


def test_a_bar_and_work_done_meanwhile_leave_no_thread_to_spoil_a_fork(terminal):
    before = set(threading.enumerate())
    assert list(threads.with_progress(iter("ab"), 2, "trees")) == ["a", "b"] and "trees" in terminal()
    assert threads.meanwhile(lambda: 5, workers=2)() == 5
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    ("limit", "expected"), [("", 6), ("2", 2), ("3,1", 3), ("64", 6), ("0", 6), ("many", 6)]
)
def test_the_default_threads_keep_within_the_quota_and_the_limit(limit, expected, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert (threads.worker_count(None), threads.worker_count(9)) == (expected, 9)


def test_joblib_s_workers_keep_to_their_share_of_the_cores():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(threads.worker_count)(None)]) == [1]
