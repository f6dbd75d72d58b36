"""A CSV file as a Dataset."""

import csv
import datetime as dt
import warnings
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from purecart.data.dataset import Dataset
from purecart.data.read.spellings import MARKS, all_parsed
from purecart.data.warnings import DATE, NUMBER
from purecart.errors import DataError, DataWarning, OptionError
from purecart.trees.reading import classification, regression, survival

LAYOUT = "if commas do not separate the columns give --delimiter, and if lines precede the header, --skip"


def add_table(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="the training rows: a CSV file with a header")
    group = parser.add_argument_group("the table")
    several: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN"}
    group.add_argument("--target", required=True, help="what is predicted; repeat it for several", **several)
    group.add_argument("--regression", action="store_true", help="the target is a number, not a class")
    group.add_argument("--exposure", metavar="COLUMN", help="the target counts events in this exposure")
    group.add_argument("--time", metavar="COLUMN", help="survival times, whose event is the target")
    group.add_argument("--weights", metavar="COLUMN", help="the rows' weights")
    group.add_argument("--ignore", help="a column that the learner was not given; repeatable", **several)
    group.add_argument("--categorical", help="unordered categories, whatever it holds; repeatable", **several)
    group.add_argument("--text", help="categories that stay text, though they spell numbers", **several)
    group.add_argument(
        "--gap", action="append", metavar="MARK", help="what marks a missing value; repeatable"
    )
    group.add_argument("--delimiter", default=",", help=r"by default a comma; \t is a tab")
    group.add_argument("--decimal", default=".", choices=".,", help="the decimal mark")
    group.add_argument("--encoding", default="utf-8-sig", help="by default UTF-8")
    group.add_argument("--skip", type=int, default=0, metavar="LINES", help="lines before the header")


def data_of(arguments: Namespace) -> Dataset[object]:
    texts = _texts(arguments)
    named = [*arguments.target, *arguments.ignore, *arguments.text]
    if len(texts) == 1 or not texts.keys() >= set(named):
        absent = next((f"no column {name!r}" for name in named if name not in texts), "one column")
        raise DataError(f"{arguments.table} has {absent}. Its header is {list(texts)!r:.200}: {LAYOUT}")
    marks = MARKS if arguments.gap is None else {"", *arguments.gap}
    table = {}
    for name in (name for name in texts if name not in arguments.ignore):
        cells = [None if text in marks else text for text in texts[name]]
        table[name] = cells if name in arguments.text else _typed(cells, arguments.decimal)
        if name not in (*arguments.text, *arguments.categorical):
            _check_is_meant(name, table[name])
    # A table that is read wrongly would get a right tree blamed, so a doubt is an error.
    with warnings.catch_warnings(action="error", category=DataWarning):
        try:
            return _dataset(table, arguments)
        except DataWarning as doubt:
            cures = "--categorical, --ignore, --gap and --decimal"
            raise DataError(f"{doubt}. On the command line, see {cures}") from None


def _dataset(table: dict[str, Any], arguments: Namespace) -> Dataset[object]:
    target, *others = arguments.target
    given = {"weights": arguments.weights, "categorical": [*arguments.categorical, *arguments.text]}
    is_regression = arguments.regression or arguments.exposure
    if (others and not is_regression) or (arguments.time and is_regression):
        raise OptionError("several targets need --regression, and --time takes neither that nor --exposure")
    if is_regression:
        return regression(table, arguments.target if others else target, exposure=arguments.exposure, **given)
    if arguments.time:
        return survival(table, arguments.time, target, **given)
    return classification(table, target, **given)


def _texts(arguments: Namespace) -> dict[str, Sequence[str]]:
    """Each column's cells, without the spaces around them. Empty rows and columns are left out."""
    path, delimiter = arguments.table, arguments.delimiter.replace(r"\t", "\t")
    if len(delimiter) != 1 or delimiter in '"\r\n' or arguments.skip < 0:
        raise OptionError("--delimiter must be one character that is no quote, and --skip 0 or more")
    try:
        with path.open(newline="", encoding=arguments.encoding) as file:
            lines = islice(file, arguments.skip, None)
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            read = [(reader.line_num + arguments.skip, [cell.strip() for cell in row]) for row in reader]
    except (UnicodeError, LookupError) as error:
        raise DataError(f"{path} cannot be decoded ({error}): give --encoding, such as cp1252") from None
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num + arguments.skip}: {error}; {LAYOUT}") from None
    rows = {line: row for line, row in read if any(row)}
    if len(rows) < 2:
        raise DataError(f"{path} needs a header and at least one row")
    first, header = next(iter(rows.items()))
    for line, row in rows.items():
        if len(row) != len(header):
            counts = f"{len(row)} cells in line {line}, but {len(header)} in line {first}, its header"
            raise DataError(f"{path} has {counts}: mend that line, or {LAYOUT}")
        if row == header and line != first:
            raise DataError(f"{path} repeats its header in line {line}: delete that line")
    columns = [column for column in zip(*rows.values(), strict=True) if any(column)]
    name, count = Counter(column[0] for column in columns).most_common(1)[0]
    if count > 1:
        raise DataError(f"{path} has {count} columns named {name!r}: rename them, or {LAYOUT}")
    return {column[0]: column[1:] for column in columns}


def _check_is_meant(name: str, cells: Sequence[object]) -> None:
    """Refuse text that is mostly numbers or dates, however short the table. Categories have no order."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    cures = (
        (DATE, "dates", "write them as 2024-01-31"),
        (NUMBER, "numbers", "mend it, or give --gap or --decimal"),
    )
    for pattern, looks, cure in cures:
        if 2 * sum(bool(pattern.fullmatch(text)) for text in texts) > len(texts):
            odd = next((text for text in texts if _typed([text], ".") == [text]), texts[0])
            raise DataError(
                f"column {name!r} looks like {looks} but holds {odd!r}: {cure}. "
                "If it holds categories, name it in --categorical"
            )


def _typed(cells: list[str | None], decimal: str) -> list[Any]:
    """Numbers, booleans, or dates and times in ISO 8601, if every cell spells one. Otherwise the text."""
    swapped = str.maketrans(f"{decimal}.", f".{decimal}")  # a point beside decimal commas is then no number
    if (numbers := all_parsed([cell and cell.translate(swapped) for cell in cells])) is not None:
        return numbers
    readers: list[Callable[[str], object]] = [dt.date.fromisoformat, dt.datetime.fromisoformat]
    for read in readers:
        with suppress(ValueError):
            return [cell and read(cell) for cell in cells]
    return cells
