"""How kernels are compiled and cached.

Kernels never allocate: their scratch is passed in, or is on their own stack. That lets numba drop its
reference counting, which would otherwise cost more than a small node does.
"""

import hashlib
import logging
from collections.abc import Callable
from functools import cache, partial
from inspect import getmembers, isfunction
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import cfunc, njit
from numba.core import event
from numba.extending import register_jitable

from purecart import criteria
from purecart.scalar import agreement, conventions, estimates, keys, links, quinlan, stumps

Function = TypeVar("Function", bound=Callable[..., object])

SHARED = (agreement, conventions, criteria, estimates, keys, links, quinlan, stumps)
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# numba's `int` keeps a narrow type narrow, and mixes signed with unsigned as floats.
wide = cast(Callable[[object], int], np.int64)


@cache
def _digest(folder: Path) -> str:
    """numba only notices edits to a kernel's own file, so its cache is named after all it may use."""
    sources = [
        *sorted(folder.glob("*.py")),
        *sorted(Path(__file__).with_name("extensions").glob("*.py")),
        Path(__file__),
        *(Path(str(module.__file__)) for module in SHARED),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """A function that other kernels call."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def inline(function: Function) -> Function:
    """A kernel that is merged into its callers, because a call would cost more than its work."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def entry(function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL."""
    return cast(Function, _cached(partial(njit, nogil=True, **OPTIONS), function, "entry"))


def callback(function: Callable[..., object], signature: object, name: str | None) -> Any:
    """A kernel that is called by its `.address`. A name tells it from other closures in the cache."""
    compiler = partial(cfunc, signature, error_model="numpy", _nrt=False)
    return _cached(compiler, function, name) if name else compiler()(function)


def _cached(compiler: Callable[..., Any], function: Any, name: str) -> Any:
    """Compile through the cache on disk, if anywhere is writable."""
    function.__qualname__ = (
        f"{function.__name__}_{name}_cached_{_digest(Path(function.__code__.co_filename).parent)}"
    )
    try:
        return compiler(cache=True)(function)
    except RuntimeError:
        return compiler()(function)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says, once, why the user is kept waiting."""

    has_spoken = False

    def on_start(self, started: Any) -> None:
        if not self.has_spoken and "_cached_" in started.data["qualname"]:
            self.has_spoken = True
            logging.getLogger("purecart").warning(
                "purecart is compiling its engine, which takes some seconds once"
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:run_pass", _Announcer())

for module in SHARED:
    for _, shared in getmembers(module, isfunction):
        if shared.__module__ == module.__name__:
            inline(shared)
