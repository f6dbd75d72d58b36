import datetime as dt
import math
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import purecart as pc
from purecart.export.code.dialects import Sql
from tests.export import zoo

TYPES = {
    float: "DOUBLE PRECISION",
    int: "BIGINT",
    str: "TEXT",
    bool: "BOOLEAN",
    dt.date: "DATE",
    dt.datetime: "TIMESTAMP",
    dt.time: "TIME",
    dt.timedelta: "INTERVAL",
}


class Database:
    """A real database, holding one table."""

    def __init__(self, dialect, connection, mark="?"):
        self.dialect, self.connection, self.mark = dialect, connection, mark

    def load(self, rows):
        columns = []
        for name in rows[0]:
            values = [row[name] for row in rows if row[name] is not None]
            kind = float if any(isinstance(value, float) for value in values) else type(values[0])
            zone = " WITH TIME ZONE" if getattr(values[0], "tzinfo", None) else ""
            columns.append('"' + name.replace('"', '""') + f'" {TYPES[kind]}{zone}')
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.connection.execute(f"CREATE TABLE t (row_id INTEGER, {', '.join(columns)})")
        marks = ", ".join([self.mark] * (1 + len(columns)))
        stored = [[i, *(self.store(value, i) for value in row.values())] for i, row in enumerate(rows)]
        values = [value for row in stored for value in row]
        self.connection.execute(f"INSERT INTO t VALUES {', '.join([f'({marks})'] * len(rows))}", values)
        return self

    def store(self, value, i):
        """SQLite holds times as text, which programs write in several ways."""
        if self.dialect != "sqlite" or not isinstance(value, dt.date | dt.time | dt.timedelta):
            return value
        if not isinstance(value, dt.datetime):
            return str(value)
        local = value.astimezone(dt.timezone(dt.timedelta(hours=i % 3 * 5.5))) if value.tzinfo else value
        return local.isoformat("T "[i % 2], ("auto", "microseconds")[i // 2 % 2])

    def run(self, model, **options):
        sql = pc.to_sql(model, **{"dialect": self.dialect} | options)
        found = self.connection.execute(f"SELECT {sql} FROM t ORDER BY row_id").fetchall()
        return [value for (value,) in found]


@pytest.fixture(scope="module")
def postgresql():
    """A scratch cluster that listens only on a socket in its own folder."""
    psycopg = pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(found).resolve().parent / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        call("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale")
        server = f"-c listen_addresses= -c fsync=off -c jit=off -p 5432 -k {folder}"
        call("pg_ctl", "-l", f"{folder}/log", "-o", server, "start")
        try:
            with psycopg.connect(
                host=folder, port=5432, user="test", dbname="postgres", autocommit=True
            ) as link:
                yield Database("postgresql", link, "%s")
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql")
    module = sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")
    return Database(request.param, module.connect(":memory:"))


def assert_agree(database, model, rows, **options):
    expected = pc.predict(model, rows, backend="definition").tolist()
    found = database.run(model, **options)
    assert (
        found == expected if model.classes else list(map(float, found)) == pytest.approx(expected, abs=1e-12)
    )
    if model.classes:
        shares = database.run(model, output="probability", label=model.classes[-1], **options)
        expected = pc.predict_proba(model, rows, backend="definition")[:, -1]
        assert list(map(float, shares)) == pytest.approx(expected, abs=1e-12)


def without(model, names):
    """A model whose branches that ask about some features are cut back to leaves."""

    def cut(node, children):
        if isinstance(node, pc.Leaf):
            return node
        questions = [node.question, *(surrogate.question for surrogate in node.surrogates)]
        if any(getattr(question, "feature", None) in names for question in questions):
            return pc.Leaf(node.summary)
        return pc.Branch(node.summary, node.question, children, node.surrogates)

    if isinstance(model, pc.Tree):
        return model.with_root(pc.fold(cut, model.root))
    return pc.Forest([without(tree, names) for tree in model.trees], vote=model.vote, weights=model.weights)


@pytest.mark.parametrize("is_standard", [False, True])
def test_a_database_predicts_as_the_model_does(database, is_standard):
    dialect = "standard" if is_standard else database.dialect
    lacking = {
        ("sqlite", False): {"wait"},
        ("sqlite", True): {*zoo.KINDS, "holiday"},
        ("duckdb", True): {"wait"},
    }.get((database.dialect, is_standard), ())
    rows = zoo.rows()
    if database.dialect == "postgresql":  # which raises an error where a product underflows
        rows = [
            {n: 0.0 if isinstance(v, float) and abs(v) < 1e-320 else v for n, v in r.items()} for r in rows
        ]
    database.load(rows)

    @zoo.share(0.25)
    @given(zoo.models())
    def check(model):
        assert_agree(database, without(model, lacking), rows, dialect=dialect)

    @zoo.share(0.25)
    @given(zoo.trees(policies=("learn", "surrogates")))
    def check_leaves(tree):
        tree = without(tree, lacking)
        leaves = pc.leaf_of(tree, rows, backend="definition").tolist()
        assert database.run(tree, output="leaf", dialect=dialect) == leaves

    check()
    check_leaves()


@pytest.mark.parametrize(
    "recipe", [pc.cart(), pc.cart(missing="surrogates", max_depth=4), pc.c45(min_leaf=10)]
)
def test_every_loan_gets_the_trees_own_answer(database, credit, recipe):
    loans = credit[credit.isna().any(axis=1) | (credit.index < 200)]
    tree = pc.grow(pc.classification(loans, "Status"), recipe, backend="definition")
    rows = loans.astype(object).where(loans.notna(), None).to_dict("records")
    assert_agree(database.load(rows), tree, rows)


def test_every_float_is_read_back_exactly(database):
    random = np.random.default_rng(0)
    numbers = random.integers(0, 2**64, 1500, np.uint64).view(float)
    numbers = [*numbers[np.isfinite(numbers)].tolist(), *random.random(1500).tolist(), 5e-324, 2.0**-1022]
    literals = list(map(Sql(database.dialect, pc.Schema(()), {}).double, numbers))
    for start in range(0, len(numbers), 500):
        found = database.connection.execute(f"SELECT {', '.join(literals[start : start + 500])}").fetchall()
        assert list(found[0]) == numbers[start : start + 500]


def test_large_integers_are_compared_exactly(database):
    tree = pc.grow(pc.classification({"id": [2**60, 2**60 + 512], "code": [1, 1]}, [0, 1]))
    coded = pc.grow(pc.classification({"code": [2**60, 2**60 + 1]}, [0, 1], categorical=["code"]))
    rows = [{"id": 2**60 + 256 + step, "code": 2**60 + step} for step in (-1, 0, 1)]
    for model in (tree, coded):
        assert_agree(database.load(rows), model, rows)


def test_a_deep_tree_needs_no_nesting(database):
    rows = [{"x": x} for x in (-1.0, 1499.5, 2998.0, 5000.0, math.nan, None)]
    assert_agree(database.load(rows), zoo.chain(3000), rows)


def test_more_trees_than_an_expression_has_levels(database):
    rows = [{"x": x} for x in (0.0, 1.0, None)]
    assert_agree(database.load(rows), pc.Forest([zoo.chain(1)] * 1100), rows)


@pytest.mark.parametrize("period", [1, 2])
@pytest.mark.parametrize("vote", [None, "majority"])
def test_the_deepest_nesting_that_is_not_refused_runs(database, period, vote):
    if vote and database.dialect != "sqlite":
        pytest.skip("only SQLite's limit is close enough for a forest's few levels to matter")

    def model(depth):
        tree = zoo.fractional(depth, period)
        return pc.Forest([tree, tree], vote=vote) if vote else tree

    low, high = 1, (ceiling := 64 if database.dialect == "sqlite" else 256)
    while high - low > 1:
        try:
            pc.to_sql(model(middle := (low + high) // 2), dialect=database.dialect)
            low = middle
        except pc.ModelError as error:
            assert "nested as deeply" in str(error)
            high = middle
    rows = [{**zoo.rows()[0], "x": x, "select": 1.0} for x in (1.0, -3.5, None)]
    database.load([{"x": row["x"], "select": 1.0} for row in rows])
    assert (
        8 < low < ceiling - 1
        and database.run(model(low)) == pc.predict(model(low), rows, backend="definition").tolist()
    )


def test_names_that_differ_only_by_case_are_refused_unless_they_can_be_told_apart(database):
    rows = [{"Age": 1.0, "age": 1.0}, {"Age": 1.0, "age": 2.0}]
    tree = pc.grow(pc.classification(rows, [0, 1]))
    if database.dialect == "postgresql":
        assert database.load(rows).run(tree) == [0, 1]
        return
    with pytest.raises(pc.ModelError, match=r"\['Age', 'age'\].*columns="):
        database.run(tree)
    database.load([{"Age": row["Age"], "age_1": row["age"]} for row in rows])
    assert database.run(tree, columns={"age": "age_1"}) == [0, 1]


def test_an_absent_column_is_an_error_rather_than_a_string(database):
    with pytest.raises(Exception, match=r"(?i)column"):
        database.load([{"y": 1.0}]).run(zoo.chain(1))


def stump(name, values):
    return pc.grow(pc.classification({name: values}, [0, 1]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.to_sql(stump("x", ["a\0", "b\0"])), "the text"),
        (lambda: pc.to_sql(stump("", [0.5, 1.5])), "empty name"),
        (lambda: pc.to_sql(stump("x", [zoo.TICK, 9 * zoo.TICK]), dialect="sqlite"), "the duration"),
        (lambda: pc.to_sql(zoo.chain(1), dialect="mysql"), "dialect must be one of"),
        (lambda: pc.to_sql(zoo.chain(1), columns={"y": "z"}), "columns must map"),
        (lambda: pc.to_sql(zoo.chain(1), label="odd"), "output='probability'"),
        (lambda: pc.to_sql(zoo.tree(0), output="probability"), "needs a label"),
        (lambda: pc.to_sql(zoo.tree(0, "values"), output="probability"), "no probabilities"),
        (lambda: pc.to_sql(zoo.forest(0), output="leaf"), "one tree"),
        (lambda: pc.to_sql(zoo.fractional(1, 1), output="leaf"), "fractional rows"),
        (lambda: pc.to_sql(zoo.chain(1).root), "must be a Tree"),
    ],
)
def test_what_cannot_be_said_is_named(call, message):
    with pytest.raises(pc.PurecartError, match=message):
        call()


def test_a_decimal_that_is_nearly_midway_between_floats_gets_more_digits():
    for value, text in ((0.56, "0.560000000000000053E0"), (0.1, "0.1E0")):
        assert pc.to_sql(pc.grow(pc.regression({"x": [0]}, [value]))) == text
