"""C4.5, grown and pruned, against Weka's J48.

Our time includes reading the table. Weka's leaves that out, and is the better of two runs in one process.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import purecart as pc
from benchmarks import tables, weka
from benchmarks.harness import Row, timed

Reader = Callable[[], pc.Dataset]


def _numeric(name: str) -> Reader:
    table = tables.load(name)
    return partial(pc.classification, table.x, table.y)


def _diamonds(gaps: float) -> Reader:
    frame = tables.frame("ggplot2", "diamonds")
    features = frame.drop(columns="cut")
    features = features.mask(np.random.default_rng(0).random(features.shape) < gaps)
    return partial(pc.classification, features, frame["cut"])


def _flights() -> Reader:
    frame = tables.frame("nycflights13", "flights").dropna(subset="arr_delay").sample(50_000, random_state=0)
    features = frame[["month", "day", "dep_time", "sched_dep_time", "carrier", "origin", "dest", "distance"]]
    return partial(pc.classification, features, (frame["arr_delay"] > 15).to_numpy())


def _categories_only() -> Reader:
    frame = tables.frame("ggplot2", "diamonds").round({"carat": 1, "depth": 0, "table": 0})
    features = ["color", "clarity", "carat", "depth", "table"]
    return partial(pc.classification, frame[features], frame["cut"], categorical=features)


def _text_of(package: str, name: str, target: str, *others: str) -> Reader:
    """A table's columns of text alone, with their gaps, but for some `others`."""
    frame = tables.frame(package, name).drop(columns=[*others]).dropna(subset=target)
    return partial(
        pc.classification, frame.drop(columns=target).select_dtypes(exclude="number"), frame[target]
    )


def _lectures() -> Reader:
    frame = tables.frame("lme4", "InstEval")
    features = ["d", "studage", "lectage", "service", "dept"]
    return partial(pc.classification, frame[features], frame["y"], categorical=features)


TABLES: dict[str, Callable[[], Reader]] = {
    **{name: partial(_numeric, name) for name in ("diamonds", "flights", "fertility", "synthetic")},
    "diamonds with text": partial(_diamonds, 0),
    "diamonds with text and 5% gaps": partial(_diamonds, 0.05),
    "flights with text": _flights,
    "diamonds, categories only": _categories_only,
    "lectures, categories only": _lectures,
    "salaries, categories only": partial(_text_of, "stevedata", "gss_wages", "maritalcat"),
    "bird strikes, categories only": partial(
        _text_of, "openintro", "birds", "time_of_day", "remarks", "date"
    ),
    "insurance, categories only": partial(_text_of, "AER", "HealthInsurance", "insurance"),
    "churn, categories only": partial(_text_of, "modeldata", "wa_churn", "churn"),
}


def _fit(read: Reader) -> pc.Tree:
    data = read()
    return pc.prune_pessimistic(pc.grow(data, pc.c45(), backend="compiled"), data, backend="compiled")


def rows() -> Iterator[Row]:
    _fit(pc.iris)  # loads the engine
    for name, prepare in TABLES.items():
        read = prepare()
        data = read()
        _fit(read)  # loads the engine
        seconds, tree = timed(partial(_fit, read))
        row = Row(
            "C4.5, grown and pruned", f"{name} {len(data):,}×{len(data.features)}", "J48", seconds, None
        )
        if weka.is_installed():
            (fit,) = weka.fit([(data, "J48")], runs=2)
            same = np.isclose(pc.predict_proba(tree, data), fit.probabilities, atol=1e-9).all(axis=1)
            row = row._replace(theirs=fit.seconds, check=f"equal probabilities on {same.mean():.2%} of rows")
        yield row
