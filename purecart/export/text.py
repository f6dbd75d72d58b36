"""A model as indented text."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from purecart._support import options
from purecart._support.garbage import uncollected
from purecart._support.printing import IN_ASCII, Printable, escaped
from purecart.export import wording
from purecart.export.excerpts import Top, check_depth, top_to_depth
from purecart.export.models import headline
from purecart.tree.forest import Forest, Model, trees_of
from purecart.tree.nodes import Branch
from purecart.tree.outline import weighs_rows
from purecart.tree.questions import Question
from purecart.tree.summaries import Summary

INDENTED = 32  # deeper lines state their depth instead, so that the text grows only as the tree does


class Style(NamedTuple):
    """What all the lines of a text have in common."""

    shared: bool
    weighted: bool
    numbers: bool
    strokes: Mapping[int, str]


@uncollected()
def to_text(
    model: Model[object],
    *,
    max_depth: int | None = None,
    digits: int | None = wording.DIGITS,
    numbers: bool = False,
    ascii: bool = False,
) -> str:
    """The whole model, a line for each node: the answer that leads to it, and its training rows.

    Where missing values and unseen categories go is stated once. A line says "or missing" if training had
    gaps there and learned their side, and marks any other route that is not the stated one. Thresholds are
    exact. An exact midpoint can be long, like 3.6500000000000004: `round_thresholds` gives a tree with short
    ones that treats the training rows alike.

    Args:
        model: A tree, or a forest, whose trees are shown in turn.
        max_depth: Show only this many levels of questions.
        digits: The significant digits of predicted values and weights, or None for all of them.
        numbers: Show each node's number, which `explain` cites and `cut_node` takes.
        ascii: Draw in ASCII, and escape any other character of a name. `print` does much the same by
            itself, where standard output lacks a character.

    >>> import purecart as pc
    >>> loans = {"income": [20, None, 60, 80, 70], "home": ["own", "own", "own", "own", "rent"]}
    >>> tree = pc.grow(pc.classification(loans, ["bad", "bad", "good", "good", "bad"]))
    >>> print(to_text(tree))
    Classification tree: 3 leaves, depth 2
    Unless marked, a missing or unseen value takes the side with most rows (the first, if tied).
    all rows  (5 rows; bad: 3, good: 2)
    ├── income <= 40 or missing → bad  (2 rows; bad: 2)
    └── income > 40  (3 rows; bad: 1, good: 2)
        ├── home = rent → bad  (1 row; bad: 1)
        └── home = own → good  (2 rows; good: 2)
    >>> to_text(tree, numbers=True, ascii=True).splitlines()[-1]
    '    `-- [4] home = own -> good  (2 rows; good: 2)'
    """
    trees = trees_of(model)
    check_depth(max_depth)
    if digits is not None:
        options.whole("digits", digits, 1, 17)
    options.instance("numbers", numbers, bool, "True or False")
    options.instance("ascii", ascii, bool, "True or False")
    style = Style(wording.is_shared(model), any(map(weighs_rows, trees)), numbers, IN_ASCII if ascii else {})
    lines = [headline(model), *wording.terms_of_decision(model.schema, digits), *wording.conventions(model)]
    for position, tree in enumerate(trees):
        if isinstance(model, Forest):
            lines += ["", f"Tree {position}, weight {wording.figure(model.weights[position], digits)}"]
        top = top_to_depth(tree, max_depth)
        lines += _lines(top, digits and wording.digits_for(top.tree.root.summary, digits), style)
    text = "\n".join(lines)
    return escaped(text, "ascii") if ascii else Printable(text)


def _lines(top: Top, digits: int | None, style: Style) -> Iterator[str]:
    root, schema = top.tree.root, top.tree.schema
    fork, corner, bar, arrow, dots = (s.translate(style.strokes) for s in ("├── ", "└── ", "│", "→", "…"))

    def evidence(summary: Summary) -> str:
        return wording.evidence(summary, schema, digits)

    def ending(summary: Summary) -> str:
        return f" {arrow} {wording.predicted(summary, schema, digits)}  ({evidence(summary)})"

    @cache
    def words_of(question: Question) -> tuple[str, list[str]]:
        return wording.subject(question), wording.outcomes(question, schema)

    if schema.classes:  # in a large tree, most counts recur
        evidence, ending = cache(evidence), cache(ending)
    waiting = [(root, 0, "", "all rows", "")]  # each node to come, its depth, its twig, answer and margin
    for number, hidden in zip(top.numbers, top.hidden, strict=True):
        node, depth, twig, answer, margin = waiting.pop()
        start = f"{twig}[{number}] {answer}" if style.numbers else twig + answer
        if hidden:
            yield f"{start}  ({evidence(node.summary)}) {dots} {hidden:,} leaves not shown"
            continue
        if not isinstance(node, Branch):
            yield start + ending(node.summary)
            continue
        yield f"{start}  ({evidence(node.summary)})"
        is_deep = depth >= INDENTED
        inner = f"{margin}[depth {depth + 1}] " if is_deep else margin
        if node.surrogates:
            yield from (f"{inner}{bar} {sentence}" for sentence in wording.surrogate_lines(node, schema))
        subject, plain = words_of(node.question)
        rows = [child.summary.rows for child in node.children]
        usual = wording.heavier(node, digits) if style.weighted else rows.index(max(rows))
        marks = wording.exceptions(node, schema, usual, style.shared)
        answers = wording.marked(node, plain, *marks)
        twig, below = corner, "    "
        for i in reversed(range(len(answers))):
            indent = margin if is_deep else margin + below
            waiting.append((node.children[i], depth + 1, inner + twig, f"{subject} {answers[i]}", indent))
            twig, below = fork, f"{bar}   "
