"""Running independent pieces of work side by side."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from purecart import options

Item = TypeVar("Item")
Result = TypeVar("Result")

PATIENCE = 1.0  # seconds of work before a bar is shown


def worker_count(workers: int | None) -> int:
    """The number of threads: one for each core that this process may use, unless given."""
    if workers is not None:
        return options.whole("workers", workers, 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    """`map` on threads. An error or Ctrl-C cancels the work that has not started."""
    if min(workers, len(items)) <= 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(work, items)


def meanwhile(work: Callable[[], Result], workers: int) -> Callable[[], Result]:
    """Start work on another thread, if there may be one. Calling the result waits for it, or does it."""
    if workers == 1:
        return work
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result


def with_progress(results: Iterator[Result], total: int, label: str) -> Iterator[Result]:
    """Show a bar once work has taken a second, in a terminal or a notebook."""
    if _is_watched():
        from tqdm import tqdm  # text, since the widget needs a package that notebooks often lack

        yield from tqdm(results, desc=label, total=total, delay=PATIENCE, leave=False)
    else:
        yield from results


def _is_watched() -> bool:
    ipython = sys.modules.get("IPython")
    is_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return is_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())
