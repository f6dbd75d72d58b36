"""Whether the engine is worth loading, and what happens if it cannot be. `backends.choice` is the one caller.

Loading the engine takes most of a second, and compiling it takes several. So "auto" uses the definition
until the work asked for in this process would have paid for the engine, and again once the engine has failed.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Literal, ParamSpec, TypeAlias, TypeVar, get_args

from purecart._support import options
from purecart._support.garbage import uncollected
from purecart.errors import PurecartError, SpeedWarning, warn

Backend: TypeAlias = Literal["auto", "definition", "compiled"]
BACKENDS = get_args(Backend)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Seconds of the definition's work.
WORTH_ADDING = 0.03  # a module that is on disk, once numba is loaded
WORTH_LOADING = 0.7
WORTH_COMPILING = 2.5

IMPORTED_AT = datetime.now(UTC)
KERNEL_SUFFIX = f".{sys.implementation.cache_tag}.kernel"

_spent: dict[str, float] = {}
_failures: list[str] = []
_imported: set[str] = set()
_loading, _first_warning = Lock(), Lock()


class EngineError(PurecartError, RuntimeError):
    """The engine cannot be imported or compiled."""


def wants_engine(backend: Backend, part: str, seconds: float, after: str | None = None) -> bool:
    """Whether to use a module of `_engine` for work that would take the definition about `seconds`.

    A small module may name another, `after` whose loading its own costs next to nothing. Kernels are
    compiled when they are first called, which can fail too, so the caller should be marked `@falls_back`.
    """
    if backend != "auto":
        options.one_of("backend", backend, BACKENDS)
        return backend == "compiled" and _load(part)
    if not (_is_worth_it(part, seconds) or _is_loaded(after)):
        return False
    try:
        if not _failures:
            return _load(part)
    except EngineError:
        pass
    if _first_warning.acquire(blocking=False):
        warn(f"{_failures[0]}. The slower definition runs instead, with the same results", SpeedWarning)
    return False


def is_running(backend: Backend, part: str) -> bool:
    """Whether `wants_engine` says yes for any work, because it has done so before and nothing has failed."""
    return part in _imported and backend in ("auto", "compiled") and not _failures


def falls_back(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """If the engine fails under a pure function, call it again: `wants_engine` then says no to "auto"."""

    @wraps(function)
    def attempt(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except EngineError:
            pass
        return function(*arguments, **keywords)

    return attempt


@contextmanager
def building_engine() -> Iterator[None]:
    """Whatever goes wrong in importing or compiling the engine is an `EngineError`, and is remembered."""
    try:
        with uncollected():
            yield
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        _failures.append(f"purecart's compiled engine cannot be used ({cause:.200})")
        raise EngineError(f'{_failures[-1]}: backend="auto" works without it') from error


def _load(part: str) -> bool:
    """One thread at a time: threads that enter numba's circular imports together see half-made modules."""
    if part not in _imported:
        with _loading, building_engine():
            import_module(f"purecart._engine.{part}")
        _imported.add(part)
    return True


def _is_worth_it(part: str, seconds: float) -> bool:
    if _is_loaded(part):
        return True
    _spent[part] = spent = _spent.get(part, 0.0) + seconds
    return (
        spent > WORTH_COMPILING
        or (spent > WORTH_LOADING and _has_been_compiled(""))
        or (spent > WORTH_ADDING and _is_loaded("numba.compiler") and is_on_disk_only(part))
    )


def is_on_disk_only(part: str) -> bool:
    """Whether a module has been compiled on this machine, but is yet to be loaded."""
    return not _is_loaded(part) and _has_been_compiled(part.removesuffix(".driver"))


def _is_loaded(part: str | None) -> bool:
    return f"purecart._engine.{part}" in sys.modules


def cache_folder() -> Path:
    """Where compiled kernels are kept: outside the package, so that uninstalling it leaves nothing there."""
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(root, "purecart").expanduser()


@cache
def _has_been_compiled(prefix: str) -> bool:
    try:
        return any(cache_folder().glob(f"{prefix}*{KERNEL_SUFFIX}"))
    except (OSError, RuntimeError):  # the latter for a user with no home
        return False
