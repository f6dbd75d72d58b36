"""Compiled kernels on disk. Whatever is wrong with a file or its folder, the kernel is compiled instead.

A file is named by its kernel's fingerprint, so installations share the files on which they agree, and never
overwrite the others. It starts with a checksum, because damaged machine code would crash the process.
"""

import logging
import os
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature

from purecart._engine.numba.fingerprints import fingerprint
from purecart._support.loading import KERNEL_SUFFIX, cache_folder

MOST_BYTES = 200 * 2**20
MOST_IDLE_SECONDS = 30 * 24 * 3600
CHECKSUM_BYTES = 32


class DiskCache(NullCache):  # type: ignore[misc]
    """Takes the place of numba's cache for one kernel."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        with _optional(f"load {self.function.__qualname__}"):
            path = self._path(signature, context.codegen())
            stored = pickle.loads(read(path))
            rtsys.initialize(context)  # machine code needs numba's runtime, but not its slow registries
            return CompileResult._rebuild(context, *stored)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with _optional(f"save {self.function.__qualname__}"):
            if not compiled.library.has_dynamic_globals:  # addresses, which hold only in this process
                path = self._path(signature, compiled.codegen)
                evict(path.parent)
                write(path, dumps(compiled._reduce()))

    def holds(self, signature: Any) -> bool:
        with _optional(f"find {self.function.__qualname__}"):
            return self._path(signature, cpu_target.target_context.codegen()).exists()
        return False

    def _path(self, signature: Any, codegen: Any) -> Path:
        name, types = self.function.__qualname__, normalize_signature(signature)
        key = fingerprint(self.function, name, types, codegen.magic_tuple())
        module = self.function.__module__.removeprefix("purecart._engine.")
        return cache_folder() / f"{module}.{name}-{key}{KERNEL_SUFFIX}"


@contextmanager
def _optional(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logging.getLogger("purecart").debug("the cache could not %s: %r", action, error)


def read(path: Path) -> bytes:
    """What was written under this name, which now counts as recently used."""
    stored = path.read_bytes()
    content = stored[CHECKSUM_BYTES:]
    if stored[:CHECKSUM_BYTES] != _checksum(path, content):
        raise ValueError(f"{path} is damaged")
    with suppress(OSError):  # a read-only cache still serves
        os.utime(path)
    return content


def write(path: Path, content: bytes) -> None:
    """Other processes see the whole file or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid4().hex}.kernel")
    try:
        draft.write_bytes(_checksum(path, content) + content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _checksum(path: Path, content: bytes) -> bytes:
    return sha256(path.name.encode() + content).digest()


def evict(folder: Path) -> None:
    """Delete the kernels that have long been idle, and the least recently used of those that do not fit."""
    files, size = [], 0
    for path in folder.glob("*.kernel"):
        with suppress(OSError):  # another process may be doing the same
            files.append((path.stat(), path))
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        size += status.st_size
        if size > MOST_BYTES or time.time() - status.st_mtime > MOST_IDLE_SECONDS:
            with suppress(OSError):
                path.unlink()
