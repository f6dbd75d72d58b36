"""What the importers of other libraries' own formats share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

from purecart.data.schema import Column, Schema, is_boolean
from purecart.errors import ModelError, PurecartError
from purecart.tree.recursion import Step, descend, unfold

Plain: TypeAlias = dict[str, Any]  # a node as `from_dicts` takes it
Theirs = TypeVar("Theirs")


@contextmanager
def reading(form: str) -> Iterator[None]:
    """Turn Python's complaint about a document of another shape into ours."""
    try:
        yield
    except PurecartError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"this is not {form}: reading it met {error!r:.200}") from error


def translated(read: Callable[[Theirs], tuple[Plain, Sequence[Theirs]]], root: Theirs) -> Plain:
    """Nested dicts, from a function that gives one node's keys and its children."""

    def step(node: Theirs) -> Step[Theirs, Plain]:
        keys, children = read(node)
        return descend(children, lambda below: keys | {"children": list(below)} if below else keys)

    return unfold(step, root)


def column_named(name: str, schema: Schema[object]) -> Column:
    if name not in schema.positions:
        raise ModelError(
            f"the tree asks about {name!r}, but the data's features are {schema.features!r:.200}"
        )
    return schema.column(name)


def on_numbers(column: Column, boundary: float, values: Sequence[object] | None = None) -> Plain:
    """Is it at most `boundary`? A learner sees a category as its place in `values`, or else as a number."""
    if not column.is_categorical:
        return {"feature": column.name, "threshold": boundary}
    if values is not None:
        return on_subset(column, [value for code, value in enumerate(values) if code <= boundary])
    if column.holds != "number" and not is_boolean(column):
        raise ModelError(f"the tree has a threshold on {column.name!r}, which holds categories")
    numbers: Sequence[Any] = column.categories
    return on_subset(column, [value for value in numbers if value <= boundary])


def on_subset(column: Column, first: Sequence[object]) -> Plain:
    """Is it one of these? Any other value takes the second child."""
    if not column.is_categorical:
        raise ModelError(f"the tree treats {column.name!r} as categories: name it in categorical=")
    listed = set(first)
    others = [value for value in column.categories if value not in listed]
    return {"feature": column.name, "groups": [list(first), others], "unseen": 1}
