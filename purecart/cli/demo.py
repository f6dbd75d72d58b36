"""Grow a tree on the irises, print it, and score it on held-out rows."""

from argparse import ArgumentParser, Namespace

import purecart as pc


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> int:
    train, test = pc.train_test_split(pc.iris(), test=0.3, seed=0)
    tree = pc.grow(train, pc.cart(max_depth=3))
    print("Iris data: Edgar Anderson, published by R. A. Fisher (1936)\n")
    print(pc.to_text(tree))
    print(f"\nAccuracy on {len(test)} held-out rows: {pc.accuracy(test.labels, pc.predict(tree, test)):.3f}")
    return 0
