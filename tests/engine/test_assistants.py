"""Other processes that do some of the compiling. Here their jobs leave files."""

import sys
import time
from functools import partial

import psutil
import pytest

from purecart._engine.numba import assistants
from purecart._engine.numba.assistants import assisted


@pytest.fixture(autouse=True)
def two_cores_and_a_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(assistants, "worker_count", lambda _: 2)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))


def running():
    return [child for child in psutil.Process().children() if assistants.SCRIPT in child.cmdline()]


def test_an_assistant_works_backwards_and_ends_with_the_block(tmp_path):
    first, last = tmp_path / "first", tmp_path / "last"
    with assisted([first.touch, partial(time.sleep, 600), last.touch]):
        for _ in range(3000):
            time.sleep(0.01 * (not last.exists()))
        assert last.exists() and len(running()) == 1
    assert not running() and not first.exists()
    assert not list((tmp_path / "cache" / "purecart").iterdir())


def test_only_one_process_at_a_time_gets_assistants(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0)
    jobs = [partial(time.sleep, 600)] * 3
    with pytest.raises(KeyboardInterrupt), assisted(jobs), assisted(jobs):
        assert len(running()) == 1
        raise KeyboardInterrupt
    assert not running()


@pytest.mark.parametrize("cause", ["few jobs", "no cache", "another program", "no program"])
def test_where_none_can_help_none_starts(cause, monkeypatch, tmp_path):
    if cause == "no cache":
        (tmp_path / "cache").write_text("a file")
    elif cause != "few jobs":
        monkeypatch.setattr(sys, "executable", "sleep" if cause == "another program" else "python-absent")
    before = psutil.Process().children()
    with assisted([partial(time.sleep, 600)] * (2 if cause == "few jobs" else 3)):
        assert psutil.Process().children() == before
