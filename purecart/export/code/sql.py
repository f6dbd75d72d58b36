"""A model as one SQL expression."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import get_args

import numpy as np
from toolz import groupby

from purecart._rules.conventions import TIE
from purecart._support import options
from purecart._support.arrays import Floats
from purecart._support.garbage import uncollected
from purecart.errors import OptionError
from purecart.export.code.cases import (
    PER_CASE,
    PER_OPERAND,
    Expression,
    Scores,
    case,
    components,
    total,
    value_of,
)
from purecart.export.code.conditions import Conditions, holds_numbers
from purecart.export.code.dialects import DIALECTS, Dialect
from purecart.export.code.forks import Fork
from purecart.export.code.lambdas import Walker
from purecart.export.code.node_arrays import Steps
from purecart.export.code.tallies import Vote
from purecart.export.models import Output, check_output, features_used
from purecart.tree.forest import Forest, Model, summable, trees_of
from purecart.tree.model import Tree
from purecart.tree.outline import shares_rows
from purecart.tree.summaries import Summary, output, prediction

LARGE = 1_000  # the leaves from which the time to plan or compile a model outweighs having it readable

# Where double quotes make a string, every condition would be a constant. No string can name a table, though.
GUARD = """(SELECT 0 FROM (SELECT 0 AS n) AS "an error here means: give to_sql a dialect") = 1"""


@uncollected()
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
        dialect: "standard", "sqlite", "duckdb", "postgresql" or, with the extra `sql`, "mysql" (also for
            MariaDB), "spark", "bigquery", "snowflake" or "sqlserver". MySQL, Spark and BigQuery would
            misread standard SQL, so it is written to be a syntax error there. Name "duckdb" for a forest in
            DuckDB, which is slow to plan standard SQL.
        output: The "prediction", the "probability" of `label`, or the "leaf" as `leaf_of` numbers it.
        label: The class whose probability is wanted. Of two classes, it is by default the second.
        columns: `{feature: its name in the database}`, for those that differ.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"age": [20, 30, 41]}, ["low", "high", "high"]))
    >>> print(to_sql(tree, dialect="postgresql"))
    CASE
      WHEN "age" <= 25::float8 THEN 'low'
      ELSE 'high'
    END
    """
    check_output(model, output, "to_sql")
    options.one_of("dialect", dialect, get_args(Dialect))
    sql = Conditions(DIALECTS[dialect](), model.schema, {} if columns is None else columns)
    _check_names(model, sql)
    if label is not None and output != "probability":
        raise OptionError("label chooses a class for output='probability': pass that too")
    if isinstance(model, Forest):
        model = summable(model)
    if output == "leaf":
        leaves = case(trees_of(model)[0].root, sql, lambda leaf: str(leaf.number))
        text, nesting = _uncompiled(leaves, model, sql)
    elif output == "probability" or not model.classes:
        text, nesting = _output(model, sql, _position(model, label) if model.classes else 0)
    else:
        text, nesting = _election(model, sql, list(map(sql.dialect.literal, model.classes)))
    numbers = [sql.name(name) for name in features_used(model) if holds_numbers(model.schema.column(name))]
    if numbers and (has_text := sql.dialect.has_text(numbers)):
        text, nesting = _unless(has_text, text), nesting + PER_CASE * (not text.startswith("CASE\n"))
    if nesting > sql.dialect.max_nesting:
        sql.dialect.refuse("an expression nested as deeply as this model needs", "prune it, or set max_depth")
    if sql.dialect.needs_guard and '"' in text:
        text = _unless(GUARD, text)
    sql.dialect.check(text)
    return text


def _position(model: Model[object], label: object) -> int:
    if label is None and len(model.classes) == 2:
        return 1
    if label not in model.classes:
        raise OptionError(f"output='probability' needs a label from {model.classes!r:.200}, not {label!r}")
    return model.classes.index(label)


def _check_names(model: Model[object], sql: Conditions) -> None:
    """Refuse columns that the database would take for one another."""
    options.instance("columns", sql.names, Mapping, "{feature: its name in the database}")
    for feature, name in sql.names.items():
        if feature not in model.schema.positions or not isinstance(name, str):
            raise OptionError(f"columns must map the model's features to text, unlike {feature!r}: {name!r}")
    used, dialect = set(features_used(model)), sql.dialect
    for alike in groupby(lambda name: dialect.identity(sql.names.get(name, name)), model.features).values():
        if len(alike) > 1 and used.intersection(alike):
            what = f"which of {alike} it means, since {dialect.confuses_names}"
            dialect.refuse(what, "give their names in columns=")


def _unless(never: str, text: str) -> str:
    """The same value, or NULL where a condition holds that never should."""
    if text.startswith("CASE\n"):  # which takes it as one more arm
        return f"CASE\n  WHEN {never} THEN NULL{text.removeprefix('CASE')}"
    return f"CASE\n  WHEN {never} THEN NULL ELSE\n{text} END"


def _would_compile(model: Model[object], sql: Conditions) -> bool:
    return sql.dialect.may_compile and model.n_leaves > LARGE


def _prepared(text: str) -> str:
    """PostgreSQL never compiles the rows of a VALUES list, and prepares one with a subquery only once."""
    return _unless("0 IN (SELECT 1)", text)


def _uncompiled(value: Expression, model: Model[object], sql: Conditions) -> Expression:
    """A value that PostgreSQL's JIT compiler, which takes minutes over a large one, leaves alone."""
    if not _would_compile(model, sql):
        return value
    rows = f"VALUES (1, {_prepared(value.text)}),\n(0, NULL)"  # A single row would be no list.
    text = f"(WITH results (n, result) AS ({rows}) SELECT result FROM results WHERE n = 1)"
    return Expression(text, value.nesting + PER_CASE + 3 * PER_OPERAND)


def _members(model: Model[object]) -> list[tuple[Tree[object], float]]:
    weights = model.weights if isinstance(model, Forest) else (1.0,)
    return [(tree, weight) for tree, weight in zip(trees_of(model), weights, strict=True) if weight]


def _is_majority(model: Model[object]) -> bool:
    return isinstance(model, Forest) and model.vote == "majority"


def _has_own_elections(model: Model[object]) -> bool:
    """Whether a tree's ballot depends on several of its leaves, and is not their weighted sum."""
    return _is_majority(model) and any(map(shares_rows, trees_of(model)))


def _nonzero(numbers: Floats) -> Scores:
    return {position: float(numbers[position]) for position in np.flatnonzero(numbers).tolist()}


def _choice(model: Model[object]) -> Callable[[Summary], int]:
    """The position of the class that a leaf predicts."""
    positions = {label: position for position, label in enumerate(model.classes)}
    return lambda summary: positions[prediction(summary, model.schema)]


def _ballot(model: Model[object]) -> Callable[[Summary], Scores]:
    if not _is_majority(model):
        return cache(lambda summary: _nonzero(output(summary, model.schema)))
    choice = _choice(model)
    return cache(lambda summary: {choice(summary): 1.0})


def _sums(
    model: Model[object], sql: Conditions, scores: Callable[[Summary], Scores]
) -> dict[int, Expression]:
    """For each class that ever scores, the weighted sum of its scores in the trees."""
    terms, indent = defaultdict(list), "  " * (model.n_leaves <= LARGE)

    def weighted(weight: float, leaf: Fork) -> str:
        return sql.double(weight * value_of(leaf.node))

    for tree, weight in _members(model):
        for key, root in components(tree.root, scores).items():
            terms[key].append(case(root, sql, partial(weighted, weight), indent))
    return {key: total(own) for key, own in terms.items()}


def _steps(model: Model[object], sql: Conditions, ballot: Callable[[float, Summary], object]) -> Steps | None:
    """The model as arrays of nodes, if it is large and the database can walk them."""
    walker = sql.dialect.tally
    if not isinstance(walker, Walker) or model.n_leaves <= LARGE or any(map(shares_rows, trees_of(model))):
        return None
    steps = Steps(sql, walker)
    for tree, weight in _members(model):
        steps.add(tree.root, partial(ballot, weight))
    return steps if steps.is_walkable else None


def _output(model: Model[object], sql: Conditions, position: int) -> Expression:
    """One class's probability, or the predicted value."""
    ballot = _ballot(model)

    def own(summary: Summary) -> float:
        return ballot(summary).get(position, 0.0)

    if _has_own_elections(model):
        marks = [str(int(other == position)) for other in range(len(model.classes))]
        elections = [(_election(tree, sql, marks), weight) for tree, weight in _members(model)]
        summed = total([Expression(f"{e.text} * {sql.double(weight)}", e.nesting) for e, weight in elections])
    elif steps := _steps(model, sql, lambda weight, summary: weight * own(summary)):
        summed = Expression(steps.walk(1, steps.walker.sum))
    else:
        summed = _sums(model, sql, lambda summary: {0: own(summary)})[0]
    if isinstance(model, Forest):
        summed = Expression(f"(({summed.text}) / {sql.double(model.total_weight)})", summed.nesting + 1)
    return _uncompiled(summed, model, sql)


def _election(model: Model[object], sql: Conditions, labels: Sequence[str]) -> Expression:
    """The predicted class, by the rule of `decide`, spelled as in `labels`."""
    if len(labels) == 1:
        return Expression(labels[0])
    costs = np.array(() if _is_majority(model) else model.schema.costs)
    if isinstance(model, Tree) and not shares_rows(model):
        choice = _choice(model)
        if steps := _steps(model, sql, lambda _, summary: choice(summary)):
            return Expression(steps.walker.label(f"CAST({steps.walk(1, steps.walker.sum)} AS INT)", labels))
        root = components(model.root, lambda summary: {0: choice(summary)})[0]
        return _uncompiled(case(root, sql, lambda leaf: labels[int(value_of(leaf.node))]), model, sql)
    if len(labels) == 2 and not costs.size:  # The shares add up to 1, so one of them settles it.
        second, half = _output(model, sql, 1), sql.double(1 / (2 - TIE))
        text = f"CASE WHEN {second.text}\n<= {half} THEN {labels[0]} ELSE {labels[1]} END"
        return Expression(text, second.nesting + PER_CASE)
    if not costs.size:
        return _tally(model, sql, labels, _ballot(model), 1 - TIE)
    gains = cache(lambda summary: _nonzero(-output(summary, model.schema) @ costs))
    return _tally(model, sql, labels, gains, 1 / (1 - TIE))


def _tally(
    model: Model[object],
    sql: Conditions,
    labels: Sequence[str],
    scores: Callable[[Summary], Scores],
    almost: float,
) -> Expression:
    """The label of the first class whose total score is at least `almost` times the best."""

    def pairs(weight: float, summary: Summary) -> tuple[tuple[int, float], ...]:
        return tuple((position, weight * score) for position, score in scores(summary).items())

    votes: list[Vote]
    if steps := _steps(model, sql, pairs):
        totals = steps.walk(3, lambda ballots: steps.walker.scores(f"flatten({ballots})", len(labels)))
        return Expression(steps.walker.elect(totals, labels, sql.double(almost)))
    if _has_own_elections(model):
        positions = [str(position) for position in range(len(labels))]
        parts = [_election(tree, sql, positions) for tree, _ in _members(model)]
        votes = [(e.text, sql.double(weight)) for e, (_, weight) in zip(parts, _members(model), strict=True)]
    else:
        sums = _sums(model, sql, scores)
        parts = [sums.get(position, Expression(sql.double(0.0))) for position in range(len(labels))]
        votes = [(position, part.text) for position, part in enumerate(parts)]
    nesting = max(part.nesting for part in parts) + 4 * PER_OPERAND + 1
    if _would_compile(model, sql):
        votes = [(position, _prepared(f"({score})")) for position, score in votes]
        nesting += PER_CASE + 1
    return Expression(sql.dialect.tally.winner(votes, labels, sql.double(almost)), nesting)
