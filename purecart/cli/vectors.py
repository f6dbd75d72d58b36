"""Write seeded test vectors: cases that have one right tree, each with that tree, as lines of JSON."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterator
from itertools import islice

import purecart.testing as pt
from purecart._support import options
from purecart.cli import _options
from purecart.cli._documents import case, dumps, nested
from purecart.errors import OptionError
from purecart.learn.recipes import Recipe
from purecart.testing.cases import EXAMPLES, generated, honoured
from purecart.testing.settled import is_the_only_right_tree
from purecart.trees.growing import grow

ROUNDS = 1000  # of cases for one seed, so that no two seeds share any


def add_arguments(parser: ArgumentParser) -> None:
    _options.add_cases(parser)


def run(arguments: Namespace) -> int:
    wanted, seed = options.whole("--examples", arguments.examples, 1, 10_000), arguments.seed
    recipe = _options.recipe_of(arguments)
    vary = honoured(_options.vary_of(arguments), recipe)
    found = _vectors(_options.scope_of(arguments), vary, recipe or Recipe(), options.whole("--seed", seed, 0))
    for vector in islice(found, wanted):
        print(vector)
    return 0


def _vectors(scope: pt.Scope, vary: Collection[str], base: Recipe, seed: int) -> Iterator[str]:
    """Distinct cases without ties. A tree of one leaf tests little, so at most one in ten is."""
    seen, leaves = set[str](), 0
    for turn in range(ROUNDS):
        before = len(seen)
        for table, recipe in generated(scope, vary, base, EXAMPLES, seed * ROUNDS + turn):
            tree = grow(table.data, recipe, backend="definition")
            is_leaf = tree.n_leaves == 1
            if (is_leaf and 10 * (leaves + 1) > len(seen) + 1) or not is_the_only_right_tree(
                tree, table, recipe
            ):
                continue
            if (vector := dumps(case(table, recipe) | {"tree": nested(tree)})) not in seen:
                seen.add(vector)
                leaves += is_leaf
                yield vector
        if len(seen) == before:
            break
    raise OptionError(
        f"only {len(seen)} cases were found that have one right tree: allow more tables or recipes"
    )
