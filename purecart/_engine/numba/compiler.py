"""How kernels are compiled and cached.

Kernels never allocate: their scratch is passed in, or is on their own stack. That lets numba drop its
reference counting, which would otherwise cost more than a small node does.
"""

import logging
from collections.abc import Callable
from importlib import import_module
from inspect import getmembers, isfunction
from pkgutil import walk_packages
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit
from numba.core import event
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

from purecart._engine.numba.caching import DiskCache
from purecart._engine.numba.pipelines import Inner, Outer
from purecart._support.loading import building_engine

if config.DISABLE_JIT:
    raise ImportError("NUMBA_DISABLE_JIT is set")

Function = TypeVar("Function", bound=Callable[..., object])

OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# numba's `int` keeps a narrow type narrow, and mixes signed with unsigned as floats.
wide = cast(Callable[[object], int], np.int64)


def kernel(function: Function, **options: object) -> Function:
    """A function that other kernels call."""
    function.is_kernel = True  # type: ignore[attr-defined]  # so that fingerprints follow it to its module
    return cast(Function, register_jitable(pipeline_class=Inner, **options, **OPTIONS)(function))


def inline(function: Function) -> Function:
    """A kernel that is merged into its callers, because a call would cost more than its work."""
    return kernel(function, forceinline=True)


def unrolled(function: Function) -> Function:
    """A kernel that is merged before any optimisation, so that its loops see the caller's constants."""
    return kernel(function, inline="always")


def entry(function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL."""
    dispatcher = njit(nogil=True, pipeline_class=Outer, **OPTIONS)(function)
    dispatcher._cache = _disk_cache(function, "entry")
    dispatcher.compile = building_engine()(dispatcher.compile)
    return cast(Function, dispatcher)


@building_engine()
def callback(function: Callable[..., object], signature: Any, name: str | None) -> Any:
    """A kernel that is called by its `.address`. A name tells it from other closures in the cache."""
    options = {"error_model": "numpy", "_nrt": False}
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, options, Outer)
    if name:
        compiled._cache = _disk_cache(function, name)
    compiled.compile()
    return compiled


def is_cached(function: Callable[..., object], signature: Any, name: str) -> bool:
    """Whether `callback` would find the kernel on disk."""
    return _disk_cache(function, name).holds(signature)


def _disk_cache(function: Any, name: str) -> DiskCache:
    function.is_kernel = True
    function.__qualname__ = f"{function.__name__}_{name}_cached"  # its symbol in the machine code
    return DiskCache(function)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says, once, why the user is kept waiting."""

    has_spoken = False

    def on_start(self, started: Any) -> None:
        if not self.has_spoken and started.data["qualname"].endswith("_cached"):
            self.has_spoken = True
            logging.getLogger("purecart").warning(
                "purecart is compiling its engine, which takes some seconds once"
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:run_pass", _Announcer())


def _share_rules() -> None:
    """Let kernels call the criteria, and every rule on plain numbers."""
    rules = import_module("purecart._rules")
    names = [found.name for found in walk_packages(rules.__path__, f"{rules.__name__}.")]
    for name in ("purecart.criteria", *names):
        for _, rule in getmembers(import_module(name), isfunction):
            if rule.__module__ == name:
                inline(rule)


_share_rules()
