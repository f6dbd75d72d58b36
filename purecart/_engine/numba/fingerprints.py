"""A hash of all that can change a kernel's machine code.

numba notices edits only to a kernel's own file, though it bakes in the functions and constants of others.
So each module that a kernel can reach counts by its source, and by the value of every constant that it sees.
Modules are found through their globals, so there is no list of files to keep, and no path is in the hash.
"""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from hashlib import sha256
from inspect import isclass, isfunction, ismodule
from typing import Any

import llvmlite
import numba
import numpy as np

from purecart._support.loading import IMPORTED_AT

SETTINGS = "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE"
CONSTANTS = int, float, complex, str, bytes, range, slice, type(None), np.generic, np.dtype


class Edited(Exception):
    """A file may no longer hold the code that was imported from it."""


def fingerprint(function: Any, *given: object) -> str:
    """Equal only for kernels that compile alike, when they are also `given` the same types and processor."""
    tools = sys.version, sys.flags.optimize, numba.__version__, llvmlite.__version__, np.__version__
    settings = tuple(repr(getattr(numba.config, name, None)) for name in SETTINGS)
    closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
    digest, waiting = _hash([function, closure, given, tools, settings])
    digests: dict[str, bytes] = {}
    while waiting:
        name = waiting.pop()
        digests[name], reached = _hash_module(name)
        waiting |= reached - digests.keys()
    return sha256(repr((digest, sorted(digests.items()))).encode()).hexdigest()[:32]


@cache
def _hash_module(name: str) -> tuple[bytes, set[str]]:
    module: Any = sys.modules[name]
    source = module.__loader__.get_data(module.__file__)  # which can also read from a zip
    written = os.path.getmtime(module.__file__) if os.path.exists(module.__file__) else 0
    if IMPORTED_AT.timestamp() < written <= time.time():
        raise Edited(name)
    seen = sorted(item for item in vars(module).items() if not item[0].startswith("__"))
    return _hash([source, *seen])


@cache
def _hash_type(kind: Any) -> tuple[bytes, set[str]]:
    """Every part of the grower takes the workspace, which has a hundred fields."""
    return _hash([kind.name, kind.key])


def _hash(values: Iterable[object]) -> tuple[bytes, set[str]]:
    """A hash of some values, and the names of the modules that they lead to."""
    modules: set[str] = set()
    return sha256(repr([*_contents(tuple(values), modules)]).encode()).digest(), modules


def _contents(value: Any, modules: set[str]) -> Iterator[object]:
    """What a kernel could take from a value. The modules that hold the rest are added to `modules`."""
    if home := _home(value):
        modules.add(home)
    if isinstance(value, CONSTANTS):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", ()), [[*_contents(item, modules)] for item in value]
    elif isinstance(value, numba.types.Type):
        digest, reached = _hash_type(value)
        modules |= reached
        yield digest
    elif home and isfunction(value):
        yield home, value.__name__, getattr(value, "place", None)  # a part is called by its place in a table
    elif home and isclass(value):
        yield home, value.__name__


def _home(value: Any) -> str | None:
    """The module that defines a value, if that is one of ours and compiled code can use the value."""
    name = str(value.__name__ if ismodule(value) else getattr(value, "__module__", ""))
    is_usable = (
        name.startswith("purecart._engine.")
        or ismodule(value)
        or (isfunction(value) and hasattr(value, "is_kernel"))
        or issubclass(value if isclass(value) else type(value), tuple | Enum)
    )
    return name if is_usable and name.partition(".")[0] == "purecart" else None
