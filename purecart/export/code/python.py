"""A model as the source of a Python function that needs only the standard library."""

import builtins
import datetime as dt
import keyword
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import assert_never

from attrs import frozen

from purecart._rules.conventions import TIE
from purecart._support.garbage import uncollected
from purecart.data.read.spellings import BIN, GAPS, common_form
from purecart.data.schema import Schema, Value, kind_of
from purecart.errors import OptionError
from purecart.export.code.forks import Fork, forks, spine
from purecart.export.models import Output, check_output, features_used, headline
from purecart.export.wording import in_order
from purecart.tree.forest import Forest, Model, summable, trees_of
from purecart.tree.outline import shares_rows
from purecart.tree.questions import Oblique, Partition, Question, Threshold
from purecart.tree.summaries import Summary, prediction
from purecart.tree.summaries import output as output_of

# The pieces of the generated module. Each helper's name starts with the function's own, in place of @.
CELLS = '''
def @cells(row, names):
    """A row's values by name. Other keys count as their text, and positions as x0, x1 and so on."""
    try:
        return {name: row[name] for name in names}
    except (LookupError, TypeError):
        row = row._asdict() if hasattr(row, "_asdict") else row
        if hasattr(row, "items"):
            return {str(name): value for name, value in row.items()}
        return {f"x{position}": value for position, value in enumerate(row)}
'''
READ = f'''
def @read(value, kind):
    """A value in plain Python. None, NaN, NaT and NA are all None, as is a mark for a gap outside text."""
    if isinstance(value, str):
        if kind == "text":
            return value
        word = value.strip()
        if word in {{{", ".join(map(ascii, sorted(GAPS)))}}}:
            return None
        if word.lower() in ("true", "false"):
            return word.lower() == "true"
        value = int(word) if word.lstrip("+-").isdigit() else float(word)
    if value is None or type(value).__name__ in ("NAType", "MaskedConstant") or value != value:
        return None
    if type(value).__module__ == "numpy":
        if value.dtype.kind in "mM":  # rounded up to microseconds
            whole = value.astype(value.dtype.kind + "8[us]")
            value = whole + int(whole < value)
        value = value.item()
    if kind == "text":
        return str(value)
    if kind == "number" and not isinstance(value, (int, float)):
        return int(value) if math.isfinite(value) and value == int(value) else float(value)
    if kind in ("date", "datetime") and type(value) is datetime.date:
        return datetime.datetime.combine(value, datetime.time())
    return value
'''
MATCH = f'''
def @match(value, categories):
    """The category that a value equals, or else the only one that it is in another type."""
    if value is None or value in categories:
        return value
    import re
    import struct

    def narrowed(number):
        return number if number.is_integer() else struct.unpack("f", struct.pack("f", number))[0]

    def common_form(value):
        if isinstance(value, str) and (found := re.fullmatch({BIN.pattern!r}, value)):
            return found[1], narrowed(float(found[2])), narrowed(float(found[3])), found[4]
        if isinstance(value, datetime.date):
            return value if hasattr(value, "hour") else datetime.datetime.combine(value, datetime.time())
        return narrowed(value) if isinstance(value, float) and not value.is_integer() else object()

    form = common_form(value)
    alike = [c for c in categories if common_form(c) == form and (isinstance(c, str) or form in (c, value))]
    return alike[0] if len(alike) == 1 else value
'''
TOTAL = '''
def @total(*terms):
    """The sum of coefficient * value, from left to right. It is NaN if a value is missing."""
    total = 0.0
    for coefficient, value in terms:
        total += coefficient * (math.nan if value is None else value)
    return total
'''
WALK = '''
def @walk(node, row, size):
    """A tree's output. A node returns its own, or a list of the nodes that share the row."""
    output, waiting = [0.0] * size, [(1.0, node)]
    while waiting:
        share, node = waiting.pop()
        found = node(row)
        if isinstance(found, list):
            waiting += [(share * part, child) for part, child in reversed(found)]
        else:
            output = [total + share * own for total, own in zip(output, found)]
    return output
'''
CHOOSE = f'''
def @choose(shares, costs=()):
    """The position of the likeliest class, or that of least expected cost: the first, if several are tied."""
    if not costs:
        return [share >= max(shares) * {1 - TIE!r} for share in shares].index(True)
    expected = [sum(share * cost for share, cost in zip(shares, own)) for own in zip(*costs)]
    return [cost * {1 - TIE!r} <= min(expected) for cost in expected].index(True)
'''
HELPERS = {"cells": CELLS, "read": READ, "match": MATCH, "total": TOTAL, "walk": WALK, "choose": CHOOSE}
RESERVED = {"datetime", "math", *keyword.kwlist, *dir(builtins)}


def literal(value: object) -> str:
    """A value's source, whatever subclass it is of."""
    match value:
        case str():
            return str.__repr__(value)
        case bool():
            return repr(value)
        case int():
            return int.__repr__(value)
        case float():
            return float.__repr__(value).replace("inf", "math.inf")
        case dt.timedelta():
            return repr(dt.timedelta(value.days, value.seconds, value.microseconds))
    assert isinstance(value, dt.date | dt.time)
    kind = "datetime" if kind_of(value) == "instant" else kind_of(value)
    plain = getattr(dt, str(kind)).fromisoformat(value.isoformat())
    return repr(plain)


def _tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


@frozen
class Python:
    """Conditions on a dict `row` whose gaps are None."""

    schema: Schema[object]
    prefix: str

    def _subject(self, question: Question) -> str:
        match question:
            case Threshold() | Partition():
                return f"row[{literal(question.feature)}]"
            case Oblique(features, coefficients):
                pairs = zip(coefficients, features, strict=True)
                terms = (f"({literal(float(factor))}, row[{literal(name)}])" for factor, name in pairs)
                return f"{self.prefix}total({', '.join(terms)})"
            case _:
                assert_never(question)

    def _set(self, question: Partition, values: Collection[Value]) -> str:
        return ", ".join(map(literal, in_order(values, self.schema.column(question.feature))))

    def gives(self, question: Question, answer: int) -> str:
        subject = self._subject(question)
        if isinstance(question, Partition):
            group = question.groups[answer]
            return f"{subject} in {{{self._set(question, group)}}}" if group else ""
        value = question.value
        if type(value) is dt.date:  # dates are read as datetimes, which stand in for them in pandas
            value = dt.datetime.combine(value, dt.time())
        comparison = f"{subject} {'>' if answer else '<='} {literal(value)}"
        if isinstance(question, Oblique):
            return comparison
        if value == math.inf:
            return "" if answer else f"{subject} is not None"
        return f"{subject} is not None and {comparison}"

    def is_missing(self, question: Question) -> str:
        subject = self._subject(question)
        return f"math.isnan({subject})" if isinstance(question, Oblique) else f"{subject} is None"

    def is_unseen(self, question: Partition) -> str:
        known = self._set(question, frozenset[Value]().union(*question.groups))
        return f"{self._subject(question)} not in {{None, {known}}}"

    def either(self, conditions: Sequence[str]) -> str:
        return " or ".join(conditions) or "False"

    def first(self, cases: Sequence[tuple[str, int]], otherwise: int, wanted: int) -> str:
        choices = "".join(f"{side} if {condition} else " for condition, side in cases)
        return f"({choices}{otherwise}) == {wanted}"


@uncollected()
def to_python(model: Model[object], *, name: str = "predict", output: Output = "prediction") -> str:
    """The source of a function from one row to what the model says of it.

    The row is a mapping by column name, a pandas Series, a named tuple, or a list of x0, x1 and so on.

    Args:
        model: A tree or a forest.
        name: The function's name.
        output: The "prediction", a dict of each class's "probability", or the "leaf" as in `leaf_of`.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"age": [20, 30, 41]}, ["low", "high", "high"]))
    >>> module = {}
    >>> exec(to_python(tree, name="risk"), module)
    >>> module["risk"]({"age": 22}), module["risk"]({"age": None})
    ('low', 'high')
    """
    check_output(model, output, "to_python")
    if not isinstance(name, str) or not name.isidentifier() or name in RESERVED:
        raise OptionError(f"name must be an identifier that is not a built-in or a keyword, unlike {name!r}")
    syntax = Python(model.schema, f"_{name}_")
    if isinstance(model, Forest) or shares_rows(model):
        body, functions = _vote(model, syntax, output), _functions(model, syntax)
    else:
        body, functions = _block(forks(model.root, syntax), _leaf(model.schema, output), "    "), iter(())
    lines = [
        "import datetime\nimport math\n\n",
        f"def {name}(row):",
        f'    """{headline(model)}."""',
        *_reading(model, syntax.prefix),
        *body,
        *functions,
    ]
    source = "\n".join(lines) + "\n"
    needed = (text for helper, text in HELPERS.items() if f"{syntax.prefix}{helper}(" in source)
    return source + "".join("\n" + text.replace("@", syntax.prefix) for text in needed)


def _reading(model: Model[object], prefix: str) -> Iterator[str]:
    """The statements that make `row` a dict of plain values, read as `predict` reads them."""
    columns = list(map(model.schema.column, features_used(model)))
    yield f"    kinds = {{{', '.join(f'{literal(c.name)}: {c.holds!r}' for c in columns)}}}"
    yield f"    row = {prefix}cells(row, kinds)"
    yield f"    row = {{name: {prefix}read(row[name], kind) for name, kind in kinds.items()}}"
    for column in columns:
        if any(common_form(category) is not None for category in column.categories):
            cell, categories = f"row[{literal(column.name)}]", ", ".join(map(literal, column.categories))
            yield f"    {cell} = {prefix}match({cell}, {{{categories}}})"


def _leaf(schema: Schema[object], output: Output | None) -> Callable[[Fork], str]:
    """How to write what a leaf returns. With no `output`, that is the tuple that votes are made of."""

    @cache
    def said(summary: Summary) -> str:
        if output == "prediction":
            return literal(prediction(summary, schema))
        numbers = list(map(literal, output_of(summary, schema).tolist()))
        if output is None:
            return _tuple(numbers)
        return f"{{{', '.join(f'{literal(c)}: {p}' for c, p in zip(schema.classes, numbers, strict=True))}}}"

    return lambda leaf: str(leaf.number) if output == "leaf" else said(leaf.node.summary)


def _block(top: Fork, leaf: Callable[[Fork], str], margin: str) -> Iterator[str]:
    """The statements of a subtree without fractional rows. It recurses only as deep as they nest."""
    stages, end = spine(top)
    for stage in stages:
        for child in stage.arms:
            yield f"{margin}if {child.condition}:"
            yield from _block(child, leaf, margin + "    ")
    yield f"{margin}return {leaf(end)}"


def _functions(model: Model[object], syntax: Python) -> Iterator[str]:
    """A function for each tree, or for each node of a tree with fractional rows."""
    leaf = _leaf(model.schema, None)
    for position, tree in enumerate(trees_of(model)):
        root, stem = forks(tree.root, syntax), f"{syntax.prefix}{position}_"
        if not shares_rows(tree):
            yield f"\n\ndef {stem}0(row):"
            yield from _block(root, leaf, "    ")
            continue
        waiting = [root]
        while waiting:
            stages, end = spine(waiting.pop())
            for stage, onward in pairwise([*stages, end]):
                yield f"\n\ndef {stem}{stage.number}(row):"
                if stage.shared:
                    children = sorted((c.number, c.share) for c in (onward, *stage.arms))
                    shares = ", ".join(f"({share!r}, {stem}{child})" for child, share in children)
                    yield f"    if {stage.shared}:\n        return [{shares}]"
                for child in stage.arms:
                    yield f"    if {child.condition}:\n        return [(1.0, {stem}{child.number})]"
                    waiting.append(child)
                yield f"    return [(1.0, {stem}{onward.number})]"
            yield f"\n\ndef {stem}{end.number}(row):\n    return {leaf(end)}"


def _vote(model: Model[object], syntax: Python, output: Output) -> Iterator[str]:
    """The statements that put the trees' outputs together, as `Forest` defines."""
    prefix, size, costs = syntax.prefix, len(model.classes) or 1, model.schema.costs
    is_majority = isinstance(model, Forest) and model.vote == "majority"
    choice = f"{prefix}choose({{}}, {costs})" if costs else f"{prefix}choose({{}})"
    if isinstance(model, Forest):
        model = summable(model)
        voters = [f"({weight!r}, {prefix}{position}_0)" for position, weight in enumerate(model.weights)]
        yield f"    output = [0.0] * {size}"
        yield f"    for weight, tree in {_tuple(voters)}:"
        yield f"        ballot = {prefix}walk(tree, row, {size})"
        if is_majority:
            yield f"        output[{choice.format('ballot')}] += weight"
        else:
            yield "        output = [total + weight * own for total, own in zip(output, ballot)]"
        yield f"    output = [total / {model.total_weight!r} for total in output]"
    else:
        yield f"    output = {prefix}walk({prefix}0_0, row, {size})"
    classes = _tuple(list(map(literal, model.classes)))
    if output == "probability":
        yield f"    return dict(zip({classes}, output))"
    elif model.classes:
        yield f"    return {classes}[{f'{prefix}choose(output)' if is_majority else choice.format('output')}]"
    else:
        yield "    return output[0]"
