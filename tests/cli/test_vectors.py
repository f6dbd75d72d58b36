import json

import pytest

import purecart as pc
import purecart.testing as pt
from benchmarks.planted.textbook import Learner
from purecart.cli import main


@pytest.fixture
def vectors(capsys):
    def run(words):
        assert main(["vectors", *words.split()]) == 0
        lines = capsys.readouterr().out.splitlines()
        return [json.loads(line, parse_constant=pytest.fail) for line in lines]

    return run


def case_of(vector):
    """A vector, read as the docs describe it."""
    columns, given = vector["columns"], vector["recipe"]
    table = pt.RawTable(
        vector["task"],
        {c["name"]: [float(v) if v in ("inf", "-inf") else v for v in c["values"]] for c in columns},
        vector["target"],
        weights=vector["weights"],
        ordered={c["name"]: c["order"] for c in columns if c["kind"] == "ordered"},
    )
    return table, pc.Recipe(**given | {name: getattr(pc, given[name]) for name in ("criterion", "select")})


def test_an_independent_learner_grows_each_vectors_tree(vectors):
    written = vectors("--examples 30 --kinds number,category,ordered,boolean")
    assert len(written) == 30
    assert sum("children" in vector["tree"] for vector in written) >= 27
    for vector in written:
        table, recipe = case_of(vector)
        tree = pt.from_dicts(vector["tree"], table.data, recipe)
        pt.assert_tree(tree, table.data, recipe)
        assert pt.diff(tree, Learner.fit(table, recipe), table.data, recipe) is None


def test_a_seed_gives_the_same_vectors(vectors):
    first, again, other = (vectors(f"--examples 3 --max-rows 20 --seed {seed}") for seed in (1, 1, 2))
    assert first == again != other


def test_vectors_for_another_recipe(vectors):
    for vector in vectors("--examples 5 --recipe id3 --tasks classification --kinds category --max-rows 20"):
        table, recipe = case_of(vector)
        assert recipe == pc.id3()
        pt.assert_tree(pt.from_dicts(vector["tree"], table.data, recipe), table.data, recipe)


def test_a_scope_with_too_few_cases_is_refused(capsys):
    assert main(["vectors", "--max-rows", "1"]) == 2
    assert "only 0 cases" in capsys.readouterr().err
