"""Recursion without the call stack, for calls that depend on the results of earlier ones."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar, cast

Result = TypeVar("Result")
Call: TypeAlias = Generator[Any, Any, Result]  # it yields each call that it makes, and is sent the result


def run(call: Call[Result]) -> Result:
    """The result of a call.

    >>> def total(n):
    ...     return n + (yield total(n - 1)) if n else 0
    >>> run(total(100_000))
    5000050000
    """
    stack, result = [call], None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    return cast(Result, result)
