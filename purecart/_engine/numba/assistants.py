"""Other processes that compile kernels beside this one, since numba compiles on one thread at a time.

They only fill the cache on disk. This process still asks for every kernel, and compiles any that it does not
find there, so it never waits for them and nothing is lost if they fail.
"""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from purecart._support.loading import cache_folder
from purecart._support.threads import worker_count

Job = Callable[[], object]

MOST_ASSISTANTS = 3
JOBS_EACH = 3  # an assistant takes about as long to start as two kernels do to compile

# multiprocessing would run the user's script again, or else fork a process that has threads.
SCRIPT = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
for job in pickle.load(sys.stdin.buffer):
    job()
"""


@contextmanager
def assisted(jobs: Sequence[Job]) -> Iterator[None]:
    """While the block does some jobs in order, assistants do them backwards, each from its own place."""
    count = min(worker_count(None) - 1, MOST_ASSISTANTS, len(jobs) // JOBS_EACH)
    is_python = Path(sys.executable or "").name.lower().startswith("python")  # and not a program around it
    with ExitStack() as cleanup:
        with suppress(OSError):
            if count and is_python:
                _claim_the_cores(cleanup)
                for end in range(count, 0, -1):
                    _start(jobs[: len(jobs) * (end + 1) // (count + 1)][::-1], cleanup)
        yield


def _claim_the_cores(cleanup: ExitStack) -> None:
    """When many processes start at once, only the first gets assistants. A claim lapses by its name."""
    claim = cache_folder() / f"assisted-{int(time.time()) // 60}.kernel"
    claim.parent.mkdir(parents=True, exist_ok=True)
    claim.touch(exist_ok=False)
    cleanup.callback(claim.unlink, missing_ok=True)


def _start(jobs: Sequence[Job], cleanup: ExitStack) -> None:
    with TemporaryFile() as orders:
        orders.write(pickle.dumps(sys.path) + pickle.dumps(jobs))
        orders.seek(0)
        command, silent = [sys.executable, "-P", "-c", SCRIPT], subprocess.DEVNULL
        assistant = subprocess.Popen(command, stdin=orders, stdout=silent, stderr=silent)
    cleanup.enter_context(assistant)
    cleanup.callback(assistant.kill)
