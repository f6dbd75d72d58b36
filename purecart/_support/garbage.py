"""A pause in garbage collection, for work that makes very many objects and keeps them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """Python would look those objects over again and again, which can take longer than making them."""
    if collects := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()
