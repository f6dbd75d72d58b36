import json

import pytest
from attrs import fields

import purecart as pc
import purecart.testing as pt
from purecart.cli import main

TABLE = "age,debt,risk\n22,9.5,bad\n25,2,bad\n31,7,bad\n40,1,good\n52,3,good\n60,2,good\n"
LEAVES = [{"prediction": "bad"}, {"prediction": "good"}]
RIGHT = {"feature": "age", "threshold": 35.5, "children": LEAVES}
WRONG = {"feature": "debt", "threshold": 5, "children": LEAVES[::-1]}


@pytest.fixture
def check(tmp_path, capsys):
    def run(*words, table=TABLE, tree=RIGHT, target="risk"):
        for name, given in (
            ("t.csv", table),
            ("t.json", json.dumps(tree) if isinstance(tree, dict) else tree),
        ):
            (tmp_path / name).write_bytes(given.encode() if isinstance(given, str) else given)
        code = main(["check", str(tmp_path / "t.csv"), str(tmp_path / "t.json"), "--target", target, *words])
        return code, "".join(capsys.readouterr())

    return run


def test_a_right_tree_gives_0_and_a_wrong_one_1(check):
    assert check("--max-depth", "1") == (0, "No faults in 3 nodes.\n")
    code, said = check("--max-depth", "1", tree=WRONG)
    assert code == 1
    assert "[age <= 35.5] gains 0.5" in said


def test_the_report_in_json(check):
    report = json.loads(check("--max-depth", "1", "--json", tree=WRONG)[1])
    (fault,) = report["faults"]
    assert (report["ok"], report["nodes"]) == (False, 3)
    assert (fault["kind"], fault["gain"], fault["better_gain"], fault["path"]) == ("gain", 0.25, 0.5, [])


@pytest.mark.parametrize(
    ("words", "tree", "code"),
    [
        ([], RIGHT | {"threshold": 40}, 1),
        (["--comparison", "<", "--placement", "upper"], RIGHT | {"threshold": 40}, 0),
        (["--waive", "threshold,default"], RIGHT | {"threshold": 32}, 0),
        (["--conventions", "scikit-learn"], RIGHT | {"threshold": 35.500001}, 0),
        (["--conventions", "scikit-learn", "--no-float32"], RIGHT | {"threshold": 35.500001}, 1),
        (["--min-gain", ".7"], RIGHT, 1),
        (["--min-gain", ".7", "--criterion", "entropy"], RIGHT, 0),
        (["--recipe", "c45", "--min-leaf", "3"], RIGHT | {"threshold": 31}, 0),
        (["--costs", '[["good", "bad", 3]]'], {"prediction": "good"}, 1),
        (["--costs", '[["good", "bad", 3]]', "--max-depth", "0"], {"prediction": "good"}, 0),
        (["--priors", '{"bad": 3, "good": 1}', "--max-depth", "0"], {"prediction": "good"}, 1),
        (["--ignore", "age", "--max-depth", "1"], WRONG, 0),
        (
            ["--from", "arrays"],
            {"left": [1, -1, -1], "right": [2, -1, -1], "feature": [0] * 3, "threshold": [35.5] * 3},
            0,
        ),
    ],
)
def test_options_change_the_verdict(check, words, tree, code):
    assert check(*words, tree=tree)[0] == code


def test_every_field_has_an_option(capsys):
    with pytest.raises(SystemExit):
        main(["check", "--help"])
    said = capsys.readouterr().out
    names = {field.name for kind in (pc.Recipe, pt.Conventions) for field in fields(kind)} - {
        "stop",
        "filters",
    }
    assert [name for name in names if f"--{name.replace('_', '-')}" not in said] == []


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda table: pc.regression(table, "y", weights="w"), ["--regression", "--weights", "w"]),
        (lambda table: pc.regression(table, "y", exposure="w"), ["--exposure", "w"]),
        (lambda table: pc.survival(table, "w", "y"), ["--time", "w"]),
    ],
)
def test_our_own_saved_trees_pass_for_each_kind_of_target(check, make, words):
    data = make({"x": [1, 2, 3, 4], "y": [0, 1, 1, 0], "w": [3, 1, 2, 9]})
    given = {"table": "x,y,w\n1,0,3\n2,1,1\n3,1,2\n4,0,9\n", "tree": pc.to_json(pc.grow(data)), "target": "y"}
    assert check("--from", "purecart", *words, **given)[0] == 0


def test_gaps_categories_booleans_and_dates_are_read(check):
    table = "day,colour,paid,y\n2024-01-01,red,TRUE,1\n2024-01-03,NA,false,0\n,blue,FALSE,0\n"
    leaves = [{"prediction": 1, "rows": 1}, {"prediction": 0, "rows": 2}]
    for question in (
        {"feature": "day", "threshold": 1704153600e6, "missing": 1},
        {"feature": "colour", "groups": [["red"], ["blue"]], "missing": 1},
        {"feature": "paid", "groups": [[True], [False]]},
    ):
        assert check(table=table, tree=question | {"children": leaves}, target="y")[0] == 0


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("\ufeff" + TABLE.replace("\n", "\r\n"), []),
        (TABLE.replace(",", " , "), []),
        (TABLE.replace("\n", ",,\n\n") + ",,,,\n", []),
        (TABLE.replace(",", ";").replace(".", ","), ["--delimiter", ";", "--decimal", ","]),
        (TABLE.replace(",", "\t").encode("utf-16"), ["--delimiter", r"\t", "--encoding", "utf-16"]),
        ("Loans, 2024\n\n" + TABLE, ["--skip", "2"]),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_report(check, table, words):
    assert check(*words, table=table, tree=WRONG) == check(tree=WRONG)


@pytest.mark.parametrize(
    ("words", "given", "cause"),
    [
        ([], {"table": TABLE.replace(",", ";")}, "--delimiter"),
        ([], {"table": "Loans\n" + TABLE}, "--skip"),
        ([], {"table": TABLE.encode("utf-16")}, "--encoding"),
        ([], {"table": TABLE.replace("9.5", '"9,5"')}, "--decimal"),
        ([], {"table": TABLE.replace("9.5", "9.5 kg")}, "looks like numbers but holds '9.5 kg'"),
        ([], {"table": "day,risk\n01/02/2024,bad\n03/02/2024,good\n"}, "looks like dates"),
        (
            [],
            {
                "table": "city,risk\nZu\u0308rich,bad\nBern,good\n",
                "tree": {"feature": "city", "groups": [["Z\u00fcrich"], ["Bern"]], "children": LEAVES},
            },
            "encode the accents",
        ),
        ([], {"table": TABLE + "70,1\n"}, "2 cells in line 8"),
        ([], {"table": TABLE + TABLE}, "repeats its header in line 8"),
        ([], {"table": TABLE + '70,1,"good\n'}, "line 8"),
        ([], {"table": TABLE.replace("debt", "age")}, "2 columns named 'age'"),
        ([], {"table": ""}, "needs a header"),
        ([], {"target": "Risk"}, "no column 'Risk'"),
        ([], {"tree": "<tree/>"}, "is not JSON"),
        ([], {"tree": "[" * 100_000}, "nested too deeply"),
        ([], {"tree": RIGHT | {"treshold": 1}}, "'treshold'"),
        (["--max-depth", "deep"], {}, "max_depth"),
        (["--criterion", "ginni"], {}, "gini, entropy"),
        (["--waive", "thresholds"], {}, "'thresholds'"),
        (["--costs", "5"], {}, "[[true, predicted, cost], ...]"),
        (["--tree", "1"], {}, "does not apply"),
    ],
)
def test_bad_input_gives_2_and_names_the_cause(check, words, given, cause):
    code, said = check(*words, **given)
    assert code == 2
    assert said.startswith("purecart: error: ")
    assert cause in said


def test_an_absent_file_is_named(capsys):
    assert main(["check", "absent.csv", "absent.json", "--target", "y"]) == 2
    assert "absent.csv" in capsys.readouterr().err


def test_a_boosters_dump_brings_its_conventions(check):
    leaves = [{"nodeid": 1, "leaf": -0.3}, {"nodeid": 2, "leaf": 0.3}]
    root = {
        "nodeid": 0,
        "split": "x",
        "split_condition": 2,
        "yes": 1,
        "no": 2,
        "missing": 2,
        "children": leaves,
    }
    given = {"table": "x,y\n1,0\n2,4\n", "tree": json.dumps([root]), "target": "y"}
    assert check("--regression", "--from", "xgboost", **given)[0] == 0
    assert check("--regression", "--from", "xgboost", "--l2", "0", **given)[0] == 1


def test_a_learner_that_bins_is_held_only_to_its_thresholds(check, tmp_path):
    (tmp_path / "bins.json").write_text('{"age": [23], "debt": [5]}')
    assert check("--max-depth", "1", "--bins", str(tmp_path / "bins.json"), tree=WRONG)[0] == 0
