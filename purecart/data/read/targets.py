"""Telling several targets from one."""

from collections import Counter
from collections.abc import Collection, Mapping

import narwhals as nw
import numpy as np

from purecart.data.read.spellings import all_parsed
from purecart.data.read.tables import RawColumn, as_column, columns_of
from purecart.errors import DataError, KindError


def listed_names(target: object, columns: Collection[str], rows: int) -> list[str]:
    """The columns that a target lists. A list that can be read as a value for each row lists none."""
    is_list = isinstance(target, list | tuple) or getattr(target, "ndim", None) == 1
    if not (is_list and isinstance(target, Collection) and all(isinstance(name, str) for name in target)):
        return []
    names = list(map(str, target))
    are_values = all_parsed(names) is not None and (len(names) == rows or not set(names) <= set(columns))
    is_stray = len(names) >= min(rows, len(columns) + 1) and set(columns).isdisjoint(names)
    return [] if are_values or is_stray else names


def target_columns(target: object) -> dict[str, RawColumn]:
    """The columns of a target that is a table, by name. Those of an array are y0, y1 and so on."""
    if isinstance(target, Mapping):
        check_distinct(list(map(str, target)))
        return {str(name): as_column(f"the target {str(name)!r}", own) for name, own in target.items()}
    if len(getattr(target, "shape", ())) == 2:  # narwhals has an error of its own for these
        check_distinct(list(map(str, getattr(target, "column_names", getattr(target, "columns", ())))))
    frame = nw.from_native(target, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return {str(name): frame.get_column(name) for name in frame.columns}
    first = target[0] if isinstance(target, list | tuple) and target else None
    has_rows = isinstance(first, list | tuple) or getattr(first, "ndim", None) == 1
    if has_rows or (isinstance(target, np.ndarray) and target.ndim == 2):
        try:
            return {f"y{i}": column for i, column in enumerate(columns_of(target).values())}
        except (DataError, KindError) as error:
            raise type(error)(f"in the targets, {error}") from None
    return {}


def check_distinct(names: list[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise DataError(f"the target {name!r} is given {count} times: give each once, or rename them")


def are_unnamed(names: tuple[str, ...]) -> bool:
    """Whether some targets have the names that an array's columns get."""
    return names == tuple(f"y{i}" for i in range(len(names)))


def target_positions(wanted: tuple[str, ...], given: tuple[str, ...], wanter: str, giver: str) -> list[int]:
    """Where some targets are among others: by name, or by position if either side came from an array."""
    positions = {name: position for position, name in enumerate(given)}
    by_position = are_unnamed(wanted) or are_unnamed(given)
    if wanted and positions.keys() >= set(wanted) and (len(wanted) == len(given) or not by_position):
        return [positions[name] for name in wanted]
    if len(wanted) == len(given) and by_position:
        return list(range(len(given)))
    own, other = (f"the targets {list(names)!r:.200}" if names else "one target" for names in (wanted, given))
    raise DataError(f"{wanter} {own}, but {giver} have {other}: give both the same targets")
