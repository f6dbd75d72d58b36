import datetime as dt
import json
import math
import subprocess
import sys
import tracemalloc
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.data.schema import to_number
from purecart.export.storage import numbers as storage_numbers
from purecart.export.storage import strict
from tests.export import zoo

SAVED = Path(__file__).parent / "saved"
SAMPLES = sorted(path.stem for path in SAVED.glob("*.json") if path.stem != "predictions")


def sample(name):
    return (SAVED / f"{name}.json").read_text()


@zoo.share(0.5)
@given(zoo.models())
def test_a_model_comes_back_equal_from_strict_ascii_json(model):
    text = pc.to_json(model)
    json.loads(text, parse_constant=pytest.fail)
    assert text.isascii() and pc.from_json(text) == pc.from_json(text.encode()) == model
    assert pc.to_json(pc.from_json(text)) == text


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [1.0, 2.0],
        ["inf", "\ud800"],
        [2**70, 1],
        np.array([1, 2], "uint8"),
        np.array([0.1, 2], "float32"),
        [dt.date(2024, 1, 1), dt.date(1, 1, 1)],
        [zoo.NOON, zoo.NOON + zoo.TICK],
        [zoo.NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=h))) for h in (2, 0)],
        [dt.time(1), dt.time(2, 3, 4, 5)],
        [dt.timedelta(days=-1), dt.timedelta(days=10**8) + zoo.TICK],
    ],
)
def test_labels_and_categories_keep_their_types(labels):
    table = {"x": labels, "y": [math.inf, -math.inf]}
    tree = pc.grow(pc.classification(table, labels, categorical=["x", "y"]))
    loaded = pc.from_json(pc.to_json(tree))
    assert loaded == tree and repr(loaded.schema) == repr(tree.schema)
    assert pc.predict(loaded, table).dtype == pc.predict(tree, table).dtype


def test_labels_finer_than_the_format_are_refused_rather_than_rounded():
    schema = pc.Schema((), [pd.Timestamp(1)])
    with pytest.raises(pc.ModelError, match="cannot hold the classes exactly"):
        pc.to_json(pc.Tree(pc.Leaf(pc.ClassSummary(1, [1])), schema))


def test_depth_is_no_limit():
    assert pc.from_json(pc.to_json(zoo.chain(100_000))) == zoo.chain(100_000)


@pytest.mark.parametrize("name", SAMPLES)
def test_files_of_format_1_still_load_and_predict_the_same(name):
    """These files and their predictions are never regenerated: they are what users have on disk."""
    model, recorded = pc.from_json(sample(name)), json.loads(sample("predictions"))[name]
    assert zoo.outputs(model, zoo.rows()[:20]) == pytest.approx(np.array(recorded), rel=1e-12)
    assert pc.to_json(model) + "\n" == sample(name).replace('"version":1', '"version":2')


ROWS = np.arange(80)
TABLE = {"x": ROWS * 37 % 80, "z": ROWS * 11 % 13}
CLAIMS = pc.regression(TABLE, ROWS * 7 % 3 * (TABLE["x"] > 30), exposure=1 + ROWS % 4 * 10)
FORMAT_2 = ["format_2/constrained", "format_2/many_classes", "format_2/rates"]


@pytest.mark.parametrize("name", FORMAT_2)
def test_files_of_format_2_still_load_and_predict_the_same(name):
    model, recorded = pc.from_json(sample(name)), json.loads(sample("format_2/predictions"))[name]
    assert zoo.outputs(model, TABLE)[::10] == pytest.approx(np.array(recorded), rel=1e-12)
    assert pc.to_json(model) + "\n" == sample(name)


def test_files_of_format_2_keep_what_is_new_in_it():
    constrained, many_classes, rates = (pc.from_json(sample(name)) for name in FORMAT_2)
    assert (constrained.schema.criterion, constrained.schema.monotonic) == ("entropy", (("x", 1),))
    assert all('"estimates":' in sample(f"format_2/{name}") for name in ("constrained", "rates"))
    assert len(many_classes.classes) == 40 and '"counts":{"class":' in sample("format_2/many_classes")
    recorded = json.loads(sample("format_2/predictions"))["out of bag"]
    assert pc.out_of_bag(rates, CLAIMS).errors == pytest.approx(recorded, rel=1e-12)
    with pytest.raises(pc.DataError, match="grown on many of these rows"):
        pc.permutation_importance(rates, evolve(CLAIMS, weights=CLAIMS.weights[::-1].copy()))


def test_the_saved_files_hold_every_part_of_the_format():
    documents = [json.loads(sample(name)) for name in SAMPLES]
    tables = {table for document in documents for tree in document["trees"] for table in tree}
    assert tables == {
        "nodes",
        "questions",
        "thresholds",
        "partitions",
        "members",
        "sums",
        "terms",
        "surrogates",
    }
    assert len({column["kind"] for column in documents[0]["columns"]}) == 8
    assert {key for d in documents for key in d["target"]} == {
        "classes",
        "dtype",
        "costs",
        "prior_weights",
        "loss",
    }


def by_the_docs(document, tree, row):
    """A tree's output for a row, from docs/json.md alone."""
    columns, nodes = document["columns"], tree["nodes"]

    def table(name):
        lists = tree.get(name, {})
        return (dict(zip(lists, own, strict=True)) for own in zip(*lists.values(), strict=True))

    thresholds, partitions, members, sums, terms = map(
        table, ["thresholds", "partitions", "members", "sums", "terms"]
    )
    answers = []  # for each question: the row's child or None, whether it is known, and the side for gaps
    for question in table("questions"):
        column = columns[question["column"]]
        value, is_known = row[column["name"]], True
        if question["column"] >= 0 and "categories" in column:
            partition, names = next(partitions), column["categories"]["values"]
            sides = {names[m["category"]]: m["child"] for m in islice(members, partition["size"])}
            key = value.isoformat() if isinstance(value, dt.date) else value
            child, is_known = None if value is None else sides.get(key, partition["unseen"]), key in sides
        else:
            if question["column"] < 0:
                value = 0.0
                for term in islice(terms, next(sums)["size"]):
                    own = row[columns[term["column"]]["name"]]
                    value += term["coefficient"] * (math.nan if own is None else own)
            limit = float(next(thresholds)["value"])
            child = None if value is None or value != value else int(to_number(value) > limit)
        answers.append((child, is_known and child is not None, question["missing"]))
    branches = [i for i, count in enumerate(nodes["children"]) if count]
    surrogates = list(zip(table("surrogates"), answers[len(branches) :], strict=True))
    order = iter(range(len(nodes["children"])))

    def read():
        node = next(order)
        counts = np.array([own[node] for own in nodes["counts"]])
        if not nodes["children"][node]:
            return counts / counts.sum(), counts.sum()
        said, weights = zip(*(read() for _ in range(nodes["children"][node])), strict=True)
        child, _, missing = answers[branch := branches.index(node)]
        spare = (a ^ s["flipped"] for s, (a, is_known, _) in surrogates if s["branch"] == branch and is_known)
        child = next(spare, missing) if child is None else child
        return np.average(said, axis=0, weights=weights) if child < 0 else said[child], counts.sum()

    return read()[0]


def test_the_documented_format_is_enough_to_predict():
    document = json.loads(sample("tree"))
    found = [by_the_docs(document, document["trees"][0], row) for row in zoo.rows()]
    np.testing.assert_allclose(found, zoo.outputs(pc.from_json(sample("tree")), zoo.rows()), atol=1e-12)


def test_a_loaded_forest_still_knows_its_rows():
    forest = pc.grow_forest(pc.iris(), trees=3, backend="definition")
    loaded = pc.from_json(pc.to_json(forest))
    assert (
        loaded == forest and pc.out_of_bag(loaded, pc.iris()).error == pc.out_of_bag(forest, pc.iris()).error
    )


STUMP = pc.to_json(pc.grow(pc.classification({"x": [1, 2]}, ["a", "b"])))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":2', '"version":3,"nodes":{"new":["a"]}', "version 3.*upgrade"),
        ('"version":2', '"version":true', "in version: Expected `int`, got `bool`"),
        ('"version":2', '"version":2,"version":2', "repeats a key"),
        ('"purecart"', '"other"', "lacks .format"),
        ('"rows"', '"next":[0,0,0],"rows"', "in nodes: .* unknown field `next`"),
        ('"children":[2,0,0]', '"children":[2,2,0]', "tree 0"),
        ('"children":[2,0,0]', '"children":[0,2,0]', "do not make one tree"),
        ('"children":[2,0,0]', '"children":[4000000000,0,0]', "do not make one tree"),
        ('"children":[2,0,0]', '"children":[2,0]', "nodes.rows has 3 numbers where 2 are needed"),
        ('"column":[0]', '"column":[1]', "from -1 to 0"),
        ('"column":[0]', '"column":[false]', "list of numbers"),
        ('"missing":[0]', '"missing":[2]', "no such missing child"),
        ("1.5", "NaN", "NaN is not JSON"),
        ("1.5", "1e999", "out of range"),
        ("1.5", '"nan"', "list of numbers"),
        ("1.5", "9" * 400, "list of numbers"),
        ("1.5", "9" * 100_000, "not JSON"),
        ("1.5", "[" * 100_000 + "]" * 100_000, "nest more than"),
        ("[[1,1,0],[1,0,1]]", "[[1,1,0],[1,0]]", "in nodes: Expected a list of numbers.*counts"),
        ("[[1,1,0],[1,0,1]]", "[[1,1,0]]", "a list for each class"),
        ('"kind":"number"', '"kind":"real"', r"'real' - at `\$.columns\[0\].kind`"),
        ('"kind":"number"', '"kind":"\\ud800"', "not a valid saved model"),
        ('"name":"x",', "", "missing required field `name`"),
        ('"a","b"', '"a","a"', "distinct"),
        ('"a","b"', '"a",1', "of type 'text'"),
    ],
    ids=lambda text: text[:25],
)
def test_a_damaged_file_is_refused_with_the_cause(old, new, message):
    assert old in STUMP
    with pytest.raises(pc.ModelError, match=message):
        pc.from_json(STUMP.replace(old, new))


LONG = pc.to_json(pc.grow(pc.regression({"x": np.arange(40) + 0.25}, np.arange(40) / 7)))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("NaN", "not JSON"),
        ("01", "not JSON"),
        ("1e999", "out of range"),
        ("1,", "not JSON"),
        ("true", "list of numbers"),
        ("null", "list of numbers"),
        ("9" * 400, "list of numbers"),
        ("[1]", "list of numbers"),
    ],
    ids=lambda text: text[:25],
)
def test_a_long_list_is_read_as_strictly_as_a_short_one(new, message):
    with pytest.raises(pc.ModelError, match=message):
        pc.from_json(LONG.replace(",3.75,", f",{new},"))


def test_a_damaged_long_list_is_refused_where_msgspec_raises_no_value_error(monkeypatch):
    class DecodeError(Exception):
        """As in msgspec 0.19."""

    def fail(text):
        raise DecodeError("JSON is malformed")

    monkeypatch.setattr("msgspec.DecodeError", DecodeError)
    monkeypatch.setattr("msgspec.json.decode", fail)
    with pytest.raises(pc.ModelError, match="not JSON"):
        pc.from_json(LONG)


@pytest.mark.parametrize("old", ['"version":2', '"squared_error"', "]}"])
def test_a_nan_cannot_take_the_place_of_a_long_list(old):
    with pytest.raises(pc.ModelError, match="not JSON"):
        pc.from_json(LONG.replace(old, old + ',"x":NaN', 1))


def test_a_file_may_be_laid_out_in_any_way_and_a_name_may_look_like_a_list():
    tree = pc.grow(pc.regression({'\\"' + str([*range(50)]): np.arange(40)}, np.arange(40) / 7))
    assert pc.from_json(json.dumps(json.loads(pc.to_json(tree)), indent=4, sort_keys=True)) == tree


@given(st.lists(st.floats(allow_nan=False)))
def test_numbers_are_spelled_as_the_standard_library_spells_them(numbers):
    numbers = [0.5, *(number + 0.0 for number in numbers)]
    text = storage_numbers.encode(np.array(numbers))
    assert text == json.dumps([n if math.isfinite(n) else str(n) for n in numbers], separators=(",", ":"))
    assert storage_numbers.as_array(storage_numbers.decode(text.encode())).tolist() == numbers


def test_every_truncation_is_refused():
    for end in range(len(STUMP)):
        with pytest.raises(pc.ModelError):
            pc.from_json(STUMP[:end])


def test_brackets_and_escapes_in_names_are_not_nesting():
    tree = pc.grow(pc.classification({'\\"' + "[" * 99 + "\\": [1, 2], "{" * 99: [1, 1]}, ["a", "b"]))
    assert pc.from_json(pc.to_json(tree)) == tree


def test_deep_nesting_is_refused_under_any_recursion_limit():
    script = "import sys, purecart; sys.setrecursionlimit(10**9); purecart.from_json('[' * 10**7)"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=SAVED.parents[2])
    assert run.returncode == 1 and "ModelError" in run.stderr


def test_the_size_limit_holds_both_ways(monkeypatch):
    tree = pc.from_json(STUMP)
    monkeypatch.setattr(strict, "MAX_SIZE", len(STUMP) - 1)
    for call in (lambda: pc.from_json(STUMP), lambda: pc.to_json(tree)):
        with pytest.raises(pc.ModelError, match="at most"):
            call()


def places(value):
    """Every (container, key) in a document."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


NUMBERS = [-1, 0, 1, 2, 3, 255, 0.5, 2**31, 2**32 - 1, 2**63, 10**400, 1e308, -1e308, 5e-324, "inf", "-inf"]
OTHERS = [
    None,
    True,
    "",
    "number",
    "date",
    "duration",
    "category",
    "majority",
    [],
    {},
    [[]],
    [0],
    {"nodes": {}},
]


@cache
def load_the_code():
    """The first forest to be opened imports modules, whose memory is not the file's doing."""
    pc.from_json(pc.to_json(pc.grow_forest(pc.iris(), trees=1)))
    pc.predict(pc.grow(pc.iris()), pc.iris(), backend="compiled")


def loads_or_refuses(text, backend):
    """Our error, or a model that works, within a bound on memory."""
    load_the_code()
    tracemalloc.start()
    try:
        model = pc.from_json(text)
    except pc.ModelError:
        return
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10**6 + 100 * len(text)
    for tree in getattr(model, "trees", [model]):
        assert tree.with_root(tree.root).n_leaves == tree.n_leaves
    assert pc.to_text(model) and pc.from_json(pc.to_json(model)) == model
    is_same = model.schema.columns == tuple(zoo.COLUMNS)
    table = zoo.rows()[:20] if is_same else {name: [None] for name in (*model.features, "spare")}
    assert not np.isnan(zoo.outputs(model, table, backend)).any()
    assert len(pc.predict(model, table, backend=backend)) == (20 if is_same else 1)


@settings(max_examples=3 * settings.default.max_examples, deadline=30_000)
@given(st.sampled_from(SAMPLES + FORMAT_2), st.randoms(use_true_random=True))
def test_any_edit_to_a_file_gives_our_error_or_a_working_model(backend, name, random):
    document = json.loads(sample(name))
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        container, key = random.choice(places(document))
        if random.random() < 0.1:
            del container[key]
        else:
            container[key] = json.loads(json.dumps(random.choice(NUMBERS * 2 + OTHERS)))
    loads_or_refuses(json.dumps(document), backend)


@settings(deadline=30_000)
@given(st.integers(0, len(STUMP)), st.integers(0, 5), st.binary(max_size=5))
def test_any_damage_to_the_bytes_gives_our_error_or_a_working_model(start, length, noise):
    loads_or_refuses(STUMP.encode()[:start] + noise + STUMP.encode()[start + length :], "definition")


@pytest.mark.parametrize("task", [pc.classification, pc.regression])
def test_equal_trees_give_the_same_text_from_either_backend(task):
    data = task({"x": [20, 30, 40, 50], "k": list("abab")}, [1, 2, 2, 5], weights=[0.5, 0.5, 1, 1])
    texts = {pc.to_json(pc.grow(data, backend=backend)) for backend in ("definition", "compiled")}
    assert len(texts) == 1
