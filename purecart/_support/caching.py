"""A value that is derived from a frozen object, and kept on it."""

from collections.abc import Callable
from functools import wraps
from operator import is_
from typing import Any, TypeVar, cast

Derived = TypeVar("Derived")
Owner = TypeVar("Owner", bound="HasCache")
Function = TypeVar("Function", bound=Callable[..., object])


class HasCache:
    """Room for what is derived from an object. It is no field, so is not compared, copied or pickled."""

    __slots__ = ("_cached", "_latest")
    _cached: Any
    _latest: dict[object, tuple[tuple[object, ...], Any]]


def cached_on(owner: Owner, make: Callable[[Owner], Derived]) -> Derived:
    """What `make` gave the first time. Threads that race here only repeat the work."""
    if not hasattr(owner, "_cached"):
        object.__setattr__(owner, "_cached", make(owner))
    kept: Derived = owner._cached
    return kept


def remembered(function: Function) -> Function:
    """Keep a function's latest result on its first argument, and give it again for the very same others."""

    @wraps(function)
    def recall(owner: HasCache, *others: object) -> object:
        if not hasattr(owner, "_latest"):
            object.__setattr__(owner, "_latest", {})
        latest = owner._latest.get(function)
        if latest is None or not all(map(is_, others, latest[0])):
            latest = owner._latest[function] = others, function(owner, *others)
        return latest[1]

    return cast(Function, recall)
