"""A model as one SQL expression."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple, cast, get_args

from toolz import groupby, partition_all

from purecart import options
from purecart.errors import OptionError
from purecart.export.code.dialects import Dialect, Sql
from purecart.export.code.forks import Fork, forks, spine
from purecart.export.code.outputs import Output, check_output
from purecart.export.models import features_used
from purecart.scalar.conventions import TIE
from purecart.tree.forest import Forest, Model, summable, trees_of
from purecart.tree.model import Tree
from purecart.tree.outline import shares_rows
from purecart.tree.summaries import ValueSummary, output, prediction

# Nesting is counted in slots of SQLite's parser stack, which has 100 before version 3.46, less those that
# conditions and the user's query need. DuckDB allows 1,000 levels of expression, and a slot takes several.
MAX_NESTING = {"standard": 200, "sqlite": 72, "duckdb": 200, "postgresql": 200}
PER_CASE, PER_OPERAND = 5, 3
TERMS = 100  # longer sums are added in groups, since each + is a level of expression


class Expression(NamedTuple):
    text: str
    nesting: int = 0


def to_sql(
    model: Model[object],
    *,
    dialect: Dialect = "standard",
    output: Output = "prediction",
    label: object = None,
    columns: Mapping[str, str] | None = None,
) -> str:
    """One SQL expression that computes, for each row of a table, what the model does.

    NULL and NaN are both missing. What a dialect cannot say raises a `ModelError` that names it.

    Args:
        model: A tree or a forest.
        dialect: "standard", "sqlite", "duckdb" or "postgresql".
        output: The "prediction", the "probability" of `label`, or the "leaf" as `leaf_of` numbers it.
        label: The class whose probability is wanted. Of two classes, it is by default the second.
        columns: `{feature: its name in the database}`, for those that differ.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"age": [20, 30, 41]}, ["low", "high", "high"]))
    >>> print(to_sql(tree))
    CASE
      WHEN "age" <= 25E0 THEN 'low'
      ELSE 'high'
    END
    """
    check_output(model, output)
    options.one_of("dialect", dialect, get_args(Dialect))
    sql = Sql(dialect, model.schema, {} if columns is None else columns)
    _check_names(model, sql)
    if label is not None and output != "probability":
        raise OptionError("label chooses a class for output='probability': pass that too")
    if output == "leaf":
        expression = _tree(trees_of(model)[0], sql, lambda leaf: str(leaf.number))
    elif output == "probability" or not model.classes:
        expression = _component(model, sql, _position(model, label) if model.classes else 0)
    else:
        expression = _election(model, sql, list(map(sql.literal, model.classes)))
    if expression.nesting > MAX_NESTING[dialect]:
        sql.refuse("an expression nested as deeply as this model needs", "prune it, or set max_depth")
    return expression.text


def _position(model: Model[object], label: object) -> int:
    if label is None and len(model.classes) == 2:
        return 1
    if label not in model.classes:
        raise OptionError(f"output='probability' needs a label from {model.classes!r:.200}, not {label!r}")
    return model.classes.index(label)


def _check_names(model: Model[object], sql: Sql) -> None:
    """Refuse columns that the database would take for one another."""
    options.instance("columns", sql.names, Mapping, "{feature: its name in the database}")
    for feature, name in sql.names.items():
        if feature not in model.schema.positions or not isinstance(name, str):
            raise OptionError(f"columns must map the model's features to text, unlike {feature!r}: {name!r}")

    def identity(feature: str) -> bytes:
        name = sql.names.get(feature, feature).encode(errors="surrogatepass")
        return name[:63] if sql.dialect == "postgresql" else name.lower()

    used = set(features_used(model))
    for alike in groupby(identity, model.features).values():
        if len(alike) > 1 and used.intersection(alike):
            cause = (
                "PostgreSQL cuts names short"
                if sql.dialect == "postgresql"
                else "SQLite and DuckDB ignore case"
            )
            sql.refuse(f"which of {alike} it means, since {cause}", "give their names in columns=")


def _tree(tree: Tree[object], sql: Sql, leaf: Callable[[Fork], str]) -> Expression:
    """A tree whose leaves say `leaf(fork)`. It recurses only as deep as the text nests."""

    def write(top: Fork, margin: str) -> Expression:
        stages, end = spine(top)
        # The spine is wrapped from its leaf outwards, in lists so that a long one takes linear time.
        before: list[str] = []
        after, nesting, is_open = [leaf(end)], 0, False
        for stage in reversed(stages):
            if stage.shared:
                arms = [write(child, margin + "  ") for child in stage.arms]
                before.append("(CASE" if is_open else "(")
                after.append(_shared_terms(stage, arms, sql, margin))
                nesting = 1 + max(nesting, PER_OPERAND + max(arm.nesting for arm in arms))
            else:
                if not is_open:
                    before.append(f"\n{margin}  ELSE ")
                    after.append(f"\n{margin}END")
                    nesting += PER_CASE
                for child in reversed(stage.arms):
                    text, inner = write(child, margin + "  ") if child.onward else (leaf(child), 0)
                    before.append(f"\n{margin}  WHEN {child.condition} THEN {text}")
                    nesting = max(nesting, inner + PER_CASE)
            is_open = not stage.shared
        return Expression("".join(["CASE" * is_open, *reversed(before), *after]), nesting)

    return write(forks(tree.root, sql), "")


def _shared_terms(stage: Fork, arms: Sequence[Expression], sql: Sql, margin: str) -> str:
    """What follows the last child in Σ child · its share of the row, for a branch with fractional rows."""

    def factor(share: float, conditions: Sequence[str], taken: int) -> str:
        cases = "".join(f" WHEN {condition} THEN {taken}" for condition in conditions)
        return f" * CASE WHEN {stage.shared} THEN {sql.double(share)}{cases} ELSE {1 - taken} END"

    pairs = zip(stage.arms, arms, strict=True)
    terms = [f"{arm.text}{factor(child.share, [child.condition], 1)}" for child, arm in pairs]
    assert stage.onward
    own = factor(stage.onward.share, [child.condition for child in stage.arms], 0)
    return f"{own}\n{margin}  + {_grouped(terms, f'{chr(10)}{margin}  + ')})"


def _grouped(terms: Sequence[str], plus: str) -> str:
    while len(terms) > TERMS:
        terms = [f"({plus.join(group)})" for group in partition_all(TERMS, terms)]
    return plus.join(terms)


def _component(model: Model[object], sql: Sql, position: int) -> Expression:
    """One class's probability, or the predicted value."""
    if isinstance(model, Tree):
        if not model.classes:
            return _tree(model, sql, lambda leaf: sql.double(cast(ValueSummary, leaf.node.summary).value))
        number = cache(lambda summary: sql.double(output(summary, model.schema)[position]))
        return _tree(model, sql, lambda leaf: number(leaf.node.summary))
    model = summable(model)
    marks = [str(int(other == position)) for other in range(len(model.classes))]
    is_majority = model.vote == "majority"
    ballots = [_election(t, sql, marks) if is_majority else _component(t, sql, position) for t in model.trees]
    pairs = zip(ballots, model.weights, strict=True)
    terms = [ballot.text + (f" * {sql.double(weight)}" if weight != 1 else "") for ballot, weight in pairs]
    total = _grouped(terms, "\n+ ")
    nesting = max(ballot.nesting for ballot in ballots) + PER_OPERAND * (1 + (len(terms) > TERMS))
    return Expression(f"(({total}) / {sql.double(model.total_weight)})", nesting + 1)


def _election(model: Model[object], sql: Sql, labels: Sequence[str]) -> Expression:
    """The predicted class, by the rule of `decide`, spelled as in `labels`."""
    schema = model.schema
    if len(labels) == 1:
        return Expression(labels[0])
    if isinstance(model, Tree) and not shares_rows(model):
        spelled = dict(zip(schema.classes, labels, strict=True))
        label = cache(lambda summary: spelled[prediction(summary, schema)])
        return _tree(model, sql, lambda leaf: label(leaf.node.summary))
    shares = [_component(model, sql, position) for position in range(len(labels))]
    costs = () if isinstance(model, Forest) and model.vote == "majority" else schema.costs
    nesting, almost = max(share.nesting for share in shares), sql.double(1 - TIE)
    if len(labels) == 2 and not costs:
        first, second = (share.text for share in shares)
        choice = f"CASE WHEN {first}\n>= {second} * {almost}\nTHEN {labels[0]} ELSE {labels[1]} END"
        return Expression(choice, nesting + PER_CASE)
    # Each share is named once, so that the text does not grow with the square of the number of classes.
    names = [f"p{position}" for position in range(len(labels))]
    values = ",\n".join(share.text for share in shares)
    tables = f"shares ({', '.join(names)}) AS (VALUES ({values}))"
    if costs:
        terms = (
            [f"{sql.double(c)} * {p}" for c, p in zip(own, names, strict=True)]
            for own in zip(*costs, strict=True)
        )
        expected = ", ".join(_grouped(own, " + ") for own in terms)
        tables += f",\ncosts ({', '.join(names)}) AS (SELECT {expected} FROM shares)"
    beats = f"{{0}} * {almost} <= {{1}}" if costs else f"{{0}} >= {{1}} * {almost}"
    wins = (_grouped([beats.format(own, p) for p in names if p != own], " AND ") for own in names[:-1])
    arms = "".join(f"\n  WHEN {win} THEN {label}" for win, label in zip(wins, labels, strict=False))
    choice = f"SELECT CASE{arms}\n  ELSE {labels[-1]}\nEND FROM {'costs' if costs else 'shares'}"
    return Expression(f"(WITH {tables}\n{choice})", nesting + 3 * PER_OPERAND + 1)
