"""The default beam between greedy growth and `optimal_search`: run `python -m benchmarks.beam`."""

import numpy as np

import purecart as pc
from benchmarks.harness import line
from benchmarks.optimal import CLASSES

NAMES = "glass", "breast cancer", "digits", "synthetic", "4 classes", "orange juice", "churn", "credit"
DEPTHS = 2, 3, 4
EFFORT = 5
TRAINING_ROWS = 1_000


def cells(train: pc.Dataset, test: pc.Dataset, depth: int) -> tuple[str, str]:
    """The training errors and the held-out accuracy of the three trees. "≤" marks one without a proof."""
    recipe = pc.cart(max_depth=depth)
    found = pc.optimal_search(train, recipe, effort=EFFORT)
    trees = pc.grow(train, recipe), pc.beam_search(train, recipe), found.tree
    greedy, beam, best = (round(len(train) * pc.training_risk(tree)) for tree in trees)
    accuracies = (f"{100 * np.mean(pc.predict(tree, test) == test.labels):.1f}" for tree in trees)
    return f"{greedy} / {beam} / {'' if found.is_proven else '≤'}{best}", " / ".join(accuracies)


def main() -> None:
    header = [title for depth in DEPTHS for title in (f"Errors, depth {depth}", "Held out, %")]
    print(line("Table", *header), line(*["---"] * (1 + len(header))), sep="\n")
    for name in NAMES:
        data = pc.classification(*CLASSES[name][0]())
        order = np.random.default_rng(0).permutation(len(data))
        train, test = map(data.subset, np.split(order, [min(TRAINING_ROWS, len(data) * 2 // 3)]))
        found = (cell for depth in DEPTHS for cell in cells(train, test, depth))
        print(line(f"{name} {len(train):,}×{len(train.features)}", *found), flush=True)


if __name__ == "__main__":
    main()
