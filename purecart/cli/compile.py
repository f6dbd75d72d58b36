"""Compile every kernel of the engine into the cache, so that no later process waits for the compiler."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from tempfile import TemporaryFile
from typing import Any

import numpy as np

import purecart as pc
from purecart import criteria
from purecart._engine.numba.assistants import assisted
from purecart._support.loading import cache_folder
from purecart._support.threads import with_progress
from purecart.data.read.tables import Table

# The engine compiles what a job needs, so these are small jobs that between them need all of it.
Job = Callable[..., object]

ROWS = np.arange(120)
NUMBERS = np.column_stack([np.sin(ROWS), ROWS % 7])
MIXED = {
    "gaps": np.where(ROWS % 5, np.sin(ROWS), np.nan),
    "few": np.cos(ROWS) // 0.5,
    "text": [f"value {row % 20}" for row in ROWS],
}
WEIGHTS = None, 1 + ROWS / 7
FOR_CLASSES: tuple[Any, ...] = *criteria.FOR_CLASSES, *criteria.FOR_SPLITS
CLASSES = range(1, 10)  # a scan is compiled for each small number of classes


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> int:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=cache_folder()).close()
    except OSError as error:
        raise OSError(
            f"the cache cannot be written ({error}): set NUMBA_CACHE_DIR to another folder"
        ) from None
    jobs = [partial(job, backend="compiled") for job in (*_options(), *_criteria(), *_uses())]
    with assisted(jobs):
        for job in with_progress(iter(jobs), len(jobs), "jobs"):
            job()
    print(f"The engine is compiled, in {cache_folder()}")
    return 0


def _tables(table: Table, weights: object = None) -> list[pc.Dataset[object]]:
    return [
        pc.classification(table, ROWS % 3, weights=weights),
        pc.regression(table, ROWS % 11, weights=weights),
        pc.regression(table, np.column_stack([ROWS % 11, ROWS % 2]), weights=weights),
    ]


def _read(backend: str) -> None:
    """Reading uses the engine once growth has loaded it."""
    _tables(NUMBERS)


def _options() -> Iterator[Job]:
    recipes = (
        pc.cart(),
        pc.cart(min_leaf=2, max_leaves=9, thresholds="random"),
        pc.cart(missing="surrogates"),
        pc.random_combinations(),
    )
    for weights in WEIGHTS:
        yield from (partial(pc.grow, *pair) for pair in product(_tables(MIXED, weights), recipes))


def _criteria() -> Iterator[Job]:
    for weights in WEIGHTS:
        for classes, criterion in product(CLASSES, FOR_CLASSES):
            data = pc.classification(NUMBERS, ROWS % classes, weights=weights)
            yield partial(pc.grow, data, pc.cart(criterion=criterion))
        _, values, several = _tables(NUMBERS, weights)
        for data, loss in product((values, several), criteria.FOR_VALUES):
            yield partial(pc.grow, data, pc.cart(criterion=loss))


def _uses() -> Iterator[Job]:
    classes, values, _ = _tables(MIXED)
    yield _read
    yield partial(pc.grow, classes, pc.c45())
    yield partial(pc.grow, classes, pc.id3(max_leaves=9))
    yield partial(pc.prune_pessimistic, pc.grow(classes, pc.c45()), classes)
    noise = np.random.default_rng(0).random((2000, 3))  # only a long pruning path is scored in one pass
    followed = pc.survival(noise[:, :2], noise[:, 2], noise[:, 2] > 0)
    yield partial(pc.cross_validate, followed, folds=2, score=pc.concordance)
    for data in (classes, values):
        yield partial(pc.cross_validate, data, folds=2)
        yield partial(pc.refit, pc.grow(data), data)
        yield partial(pc.shapley, pc.grow(data), data)
        yield partial(pc.beam_search, data, pc.cart(max_depth=2))
    for data in (*_tables(NUMBERS), pc.classification(NUMBERS, ROWS // 2)):
        models = pc.grow(data), pc.grow(data, pc.cart(missing="fractional")), pc.grow_forest(data, trees=2)
        predict = pc.predict_proba if data.classes else pc.predict
        for model, width in product(models, (np.float64, np.float32)):
            yield partial(predict, model, NUMBERS.astype(width))
