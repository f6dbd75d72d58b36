"""Warnings for tables that are valid but probably not what was meant."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from purecart._support.arrays import Floats, Ints
from purecart.data.read.spellings import GAPS, MARKS, all_parsed
from purecart.data.schema import Column
from purecart.errors import warn

NEARLY_ALL = 0.9
ID_ROWS = 20  # fewer rows than this may all differ by chance
MANY_DATES = 20  # fewer do well enough as categories

NUMBER = re.compile(r"\s*[(+\-−]?[$€£¥]?\s?[+\-−]?[.,]?\d[\d.,'’\s]*([eE][+-]?\d+)?\s?[%$€£¥)-]?\s*")
DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d(\d\d)?)([ T].*)?"
)
FOLDED_GAPS = frozenset(map(str.casefold, GAPS))
TRIFLES = "case or spaces, a final stop or the encoding of a letter"
SAVED_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|__UNNAMED__\d+")
ROW_NAMES = re.compile(r"(?i)level_0|row_?(names?|number|nr|id)")


def _folded(text: str) -> str:
    if not text.isprintable():  # a NUL or a zero-width space is no more seen than a space is
        text = "".join(letter for letter in text if letter.isprintable() or letter.isspace())
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold().removesuffix(".")


def warn_of_counter(name: str, levels: Floats, rows: int) -> None:
    """Warn of whole numbers that only name the rows. Days may count up too, so the name must say so."""
    if len(levels) < NEARLY_ALL * rows:
        return
    is_named = SAVED_INDEX.fullmatch(name) or (rows >= ID_ROWS and ROW_NAMES.fullmatch(name))
    if is_named and (levels == np.floor(levels)).all():
        warn(
            f"column {name!r} has a different whole number in nearly every row, like a saved index, "
            "so a tree would learn the order of the rows: drop it, or rename it if it is a measurement"
        )


def warn_of_text(column: Column, counts: Ints) -> None:
    """Warn if a text column looks like numbers, dates or IDs, marks its gaps, or spells a value two ways."""
    name, texts = column.name, [value for value in column.categories if isinstance(value, str)]
    rows = int(counts[: len(texts)].sum())
    sampled = range(0, len(texts), 1 + len(texts) // 2000)
    filled = [i for i in sampled if _folded(texts[i]) not in FOLDED_GAPS]
    settle = f"or pass categorical=[{name!r}] if it is as meant"
    for pattern, looks, fewest in ((DATE, "dates", MANY_DATES), (NUMBER, "numbers", 1)):
        alike = [i for i in filled if pattern.fullmatch(texts[i])]
        if len(alike) < fewest:
            continue
        if counts[alike].sum() >= NEARLY_ALL * counts[filled].sum():
            odd = next((text for text in texts if all_parsed([text]) is None), texts[alike[0]])
            warn(
                f"column {name!r} is text but its values look like {looks} (see {odd!r}), so their order is "
                f"lost: convert it, telling the reader how gaps and {looks} are written, {settle}",
                topic=name,
            )
            return
    if rows >= ID_ROWS and len(texts) >= NEARLY_ALL * rows:
        warn(
            f"column {name!r} has a different value in nearly every row, like an ID, "
            f"so it can say next to nothing about new rows: drop it, {settle}",
            topic=name,
        )
    else:
        _warn_of_words(f"column {name!r}", texts, rows, settle)


def warn_of_labels(what: str, classes: Sequence[object], counts: Ints, settle: str) -> None:
    """Warn if the classes look like measurements or IDs, include a gap's mark, or spell a label two ways."""
    rows, are_numbers = int(counts.sum()), isinstance(classes[0], int | float)
    if len(classes) >= ID_ROWS and (
        len(classes) > rows / 2 or (are_numbers and _are_measured(classes, counts))
    ):
        cure = "use regression() if it is a measurement" if are_numbers else "check that it is not an ID"
        warn(
            f"{what} has {len(classes):,} different values in {rows:,} rows, "
            f"and each is a class: {cure}, {settle}",
            topic=what,
        )
    else:
        _warn_of_words(what, [label for label in classes if isinstance(label, str)], rows, settle)


def _are_measured(classes: Sequence[object], counts: Ints) -> bool:
    """Prices repeat at round figures, but still leave many rows alone in their class."""
    has_fraction = any(isinstance(label, float) and not label.is_integer() for label in classes)
    alone, rows = np.count_nonzero(counts == 1), int(counts.sum())
    return bool(alone >= max(ID_ROWS, rows / 10)) or (has_fraction and len(classes) >= rows / 2)


def _warn_of_words(what: str, texts: Sequence[str], rows: int, settle: str) -> None:
    """Warn of a mark for a gap, or of two words that differ only by case or spaces."""
    marks = [text for text in texts if text.strip() in MARKS and (rows >= ID_ROWS or text.strip())]
    are_codes = len(texts) > 1 and all(re.fullmatch("[A-Z]{2,5}", text) for text in texts)  # NA is Namibia
    if marks and not are_codes:
        warn(
            f"{what} has {marks[0]!r} as a value: if it marks a gap, "
            f"tell the reader so or use None, {settle}",
            topic=what,
        )
        return
    seen: dict[str, str] = {}
    for text in texts:
        word = text.strip()
        case_counts = len(word) <= 2 or (word[:1].islower() and not word.islower())  # codes: aa, Aa, hAd
        if (other := seen.setdefault(word if case_counts else _folded(text), text)) != text:
            warn(
                f"{what} has both {other!r} and {text!r}, which count as two though they differ "
                f"only by {TRIFLES}: spell them alike, {settle}",
                topic=what,
            )
            return


def warn_of_near_misses(what: str, unseen: Sequence[object], known: Collection[object]) -> None:
    """Warn if a category unseen in training is a known one in other case or spacing, or marks a gap."""
    spellings = {_folded(text): text for text in known if isinstance(text, str)}
    is_tidy = len(spellings) == len(known)  # or else training, too, spelled a value in several ways
    for text in unseen:
        if isinstance(text, str) and is_tidy and _folded(text) in spellings:
            warn(
                f"{what} holds {text!r}, which is unseen but differs from "
                f"{spellings[_folded(text)]!r} only by {TRIFLES}: spell it as in training",
                topic=("unseen", what),
            )
            return
        if isinstance(text, str) and text.strip() in MARKS:
            warn(
                f"{what} holds {text!r}, which is unseen: if it marks a gap, use None", topic=("unseen", what)
            )
            return
