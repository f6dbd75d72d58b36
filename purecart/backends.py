"""The one place that chooses between the definition and the engine. Both give the same results.

Loading the engine takes most of a second, and compiling it takes several. So "auto" uses the definition
until the work asked for in this process would have paid for the engine.
"""

import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Literal, TypeAlias, get_args

from purecart import options

Backend: TypeAlias = Literal["auto", "definition", "compiled"]
BACKENDS = get_args(Backend)

# Seconds of the definition's work.
WORTH_LOADING = 0.8
WORTH_COMPILING = 5.0

_spent: dict[str, float] = {}
_loading = Lock()


def wants_engine(backend: Backend, part: str, seconds: float, after: str | None = None) -> bool:
    """Whether to use a module of `_engine` for work that would take the definition about `seconds`.

    A small module may name another, `after` whose loading its own costs next to nothing.
    """
    if is_wanted := _is_wanted(backend, part, seconds) or (backend == "auto" and _is_loaded(after)):
        _load(part)
    return is_wanted


@cache
def _load(part: str) -> None:
    """One thread at a time: threads that enter numba's circular imports together see half-made modules."""
    with _loading:
        import_module(f"purecart._engine.{part}")


def _is_wanted(backend: Backend, part: str, seconds: float) -> bool:
    if backend != "auto":
        options.one_of("backend", backend, BACKENDS)
        return backend == "compiled"
    if _is_loaded(part):
        return True
    _spent[part] = spent = _spent.get(part, 0.0) + seconds
    return spent > WORTH_COMPILING or (spent > WORTH_LOADING and _has_been_compiled())


def _is_loaded(part: str | None) -> bool:
    return f"purecart._engine.{part}" in sys.modules


@cache
def _has_been_compiled() -> bool:
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).parent / "_engine")
    return any(folder.rglob("*.nbi"))
