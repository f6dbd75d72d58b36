"""Checks on options, each raising an `OptionError` that names the option."""

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from inspect import signature
from numbers import Integral, Real
from typing import Any

from attrs import Attribute

from purecart._support.lazy import refuse_partitioned
from purecart.errors import OptionError


def whole(name: str, value: object, least: int, most: float = 2**62) -> int:
    """A whole number from `least` to `most`."""
    if type(value) is int and least <= value <= most:  # far quicker than asking an abstract class
        return value
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        is_huge = isinstance(value, Integral) and int(value) > most
        span = f"of at least {least}" if most == 2**62 and not is_huge else f"from {least} to {most}"
        raise OptionError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def real(name: str, value: object, least: float = 0.0, most: float = math.inf) -> float:
    """A finite number from `least` to `most`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (least <= number <= most and math.isfinite(number)):
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise OptionError(f"{name} must be a finite number {span}, not {value!r}")
    return number


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def instance(name: str, value: object, kind: type, cure: str) -> None:
    """A value of one of our own types; `cure` says how to make one."""
    if not isinstance(value, kind):
        refuse_partitioned(name, value)
        raise OptionError(f"{name} must be a {kind.__name__} ({cure}), not a {type(value).__name__}")


def arity(function: object) -> int:
    """1 if a function can be called with one argument, or else 2 if with two, or else 0."""
    try:
        parameters = signature(function)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return int(callable(function))
    for count in (1, 2):
        with suppress(TypeError):
            parameters.bind(*range(count))
            return count
    return 0


def validator(check: Callable[..., object], *limits: Any) -> Callable[[object, "Attribute[Any]", Any], None]:
    """One of these checks as an attrs validator."""

    def validate(_: object, attribute: "Attribute[Any]", value: Any) -> None:
        check(attribute.name, value, *limits)

    return validate
