"""What an exact search may use: work, which is counted and not timed; memory for its cache; and threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import get_ident
from typing import Any, Self, TypeVar

from attrs import Factory, define

from purecart._support.threads import Report, unreported, worker_count

Result = TypeVar("Result")

CACHE_BYTES = 256 * 2**20
LONG = 100_000  # units of work, after which threads are worth starting


@define(eq=False)
class Allowance:
    """A unit of work is about a microsecond, but is the same on any machine.

    Leaving it as a context, as an error or Ctrl-C does, stops its threads.
    """

    most: float
    workers: int | None = 1
    report: Report = unreported
    work: float = 0.0
    is_interrupted: bool = False
    _kept_back: float = 0.0
    _bytes: int = 0
    _pool: ThreadPoolExecutor | None = None
    _owner: int = Factory(get_ident)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.is_interrupted = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    @property
    def left(self) -> float:
        return self.most * (1 - self._kept_back) - self.work

    @property
    def is_spent(self) -> bool:
        return self.left <= 0

    @contextmanager
    def keeping_back(self, share: float) -> Iterator[None]:
        self._kept_back = share
        yield
        self._kept_back = 0.0

    @property
    def is_long(self) -> bool:
        return self.work >= LONG

    @property
    def threads(self) -> int:
        """How many the caller may use. Those of the pool do their own work."""
        self.workers = worker_count(self.workers)
        return self.workers if get_ident() == self._owner else 1

    def side_by_side(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        if len(jobs) < 2 or self.threads == 1:
            return [job() for job in jobs]
        self._pool = self._pool or ThreadPoolExecutor(self.threads)
        futures = [self._pool.submit(job) for job in jobs]
        while wait(futures, timeout=0.1).not_done:  # on some systems, Ctrl-C does not end a long wait
            pass
        return [future.result() for future in futures]

    def keep(self, size: int, *caches: dict[Any, Any]) -> None:
        """Count bytes that are about to be cached, and empty the caches if they are full."""
        self._bytes += size
        if self._bytes > CACHE_BYTES:
            self._bytes = size
            for cache in caches:
                cache.clear()

    def show(self, proven: float, uncounted: float = 0.0) -> None:
        """Report the share of the work that is done, or of the best cost that is proven, if that is more."""
        self.report(max((self.work + uncounted) / self.most, proven), 1.0)
