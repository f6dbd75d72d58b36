"""Someone's executable as a learner: a case goes to its standard input, and a tree comes from its output."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

from attrs import frozen

from purecart.cli._documents import case, dumps, loads
from purecart.errors import PurecartError
from purecart.learn.recipes import Recipe
from purecart.testing import Inapplicable, RawTable
from purecart.testing.trials import Breakdown
from purecart.tree.model import Tree

MOST_BYTES = 2**26  # of output, a thousand times the largest right tree's
SHOWN_LINES = 12  # of standard error
POLL = 0.002  # seconds


@frozen
class Program:
    """A learner that runs a command for each case."""

    command: Sequence[str]
    timeout: float
    read: Callable[..., Tree[object]]  # an importer

    def __call__(self, table: RawTable, recipe: Recipe) -> Tree[object]:
        output = self._output(dumps(case(table, recipe)) + "\n")
        try:
            written = loads(output, "the output")
        except PurecartError as error:
            problem = str(error) if output.strip() else "it writes nothing"
            raise Breakdown("nonsense", problem, "text") from None
        if written is None:
            raise Inapplicable("the program declines the case")
        try:
            return self.read(written, table.data, recipe)
        except PurecartError as error:
            raise Breakdown("nonsense", f"the output is no tree: {error}", "tree") from None

    def _output(self, text: str) -> bytes:
        # Files never block, as a pipe does when a program stops reading or a child of it stays alive.
        with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
            given.write(text.encode())
            given.seek(0)
            process = subprocess.Popen(
                self.command, stdin=given, stdout=output, stderr=errors, start_new_session=True
            )
            try:
                self._wait(process, output, errors)
            finally:
                _end(process)
            if code := process.returncode:
                how = (
                    f"exits with {code}"
                    if code > 0
                    else f"is killed by signal {-code} ({signal.strsignal(-code)})"
                )
                raise Breakdown("crash", f"it {how}{_last_words(errors)}", code)
            output.seek(0)
            return output.read()

    def _wait(self, process: "subprocess.Popen[bytes]", output: IO[bytes], errors: IO[bytes]) -> None:
        deadline = time.monotonic() + self.timeout
        while process.poll() is None:
            if time.monotonic() > deadline:
                problem = f"it does not end within the --timeout of {self.timeout:g} s, so the suite stops"
                raise Breakdown("timeout", problem + _last_words(errors))
            if sum(os.fstat(file.fileno()).st_size for file in (output, errors)) > MOST_BYTES:
                raise Breakdown("timeout", f"it writes over {MOST_BYTES >> 20} MB, so the suite stops")
            time.sleep(POLL)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End a process and whatever it started, which is in its group."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):  # they have all ended
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _last_words(errors: IO[bytes]) -> str:
    errors.seek(max(0, os.fstat(errors.fileno()).st_size - 2000))
    lines = errors.read(2000).decode(errors="replace").strip().splitlines()[-SHOWN_LINES:]
    return "\n  ".join([". Its standard error ends:", *lines]) if lines else ""
