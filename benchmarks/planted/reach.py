"""What a case puts to the test. A table with gaps says nothing about gaps unless its tree meets one."""

import numpy as np
from attrs import evolve

import purecart as pc
import purecart.testing as pt
from purecart.testing.new_rows import new_rows
from purecart.testing.settled import settled
from purecart.tree.nodes import Branch, preorder


def reached(table: pt.RawTable, recipe: pc.Recipe) -> list[str]:
    def questions(table: pt.RawTable, recipe: pc.Recipe) -> list[pc.Question]:
        root = pc.grow(table.data, recipe, backend="definition").root
        return [node.question for node in preorder(root) if isinstance(node, Branch)]

    def matters(**default: object) -> bool:
        return evolve(recipe, **default) != recipe and questions(table, evolve(recipe, **default)) != asked

    tree, asked = pc.grow(table.data, recipe, backend="definition"), questions(table, recipe)
    columns = [table.data.schema.column(question.feature) for question in asked]
    facts = {
        "The tree has a split": asked,
        "It is a regression with a split": asked and table.task == "regression",
        "A split places gaps": any(question.learned for question in asked),
        "A split asks about unordered categories": any(column.kind == "category" for column in columns),
        "A split asks about an order, a boolean or a time": any(
            c.kind not in ("number", "category") for c in columns
        ),
        "The weights change the tree": table.weights
        and questions(evolve(table, weights=None), recipe) != asked,
        "`max_depth` changes it": matters(max_depth=None),
        "`min_leaf` changes it": matters(min_leaf=1),
        "`min_split` changes it": matters(min_split=2),
        "`min_gain` changes it": matters(min_gain=0.0),
        "Entropy changes it": matters(criterion=None),
        "A split is on the fourth column or a later one": any(int(c.name[1:]) >= 3 for c in columns),
        "There is a split, and over four classes": asked and len(table.data.classes) > 4,
        "There is a split, and over 255 rows": asked and len(table) > 255,
        "A split is on a column of over 255 values": any(
            len(np.unique(table.data.numbers(c.name))) > 255 for c in columns
        ),
        "The tree is over 10 deep": tree.depth > 10,
        "There is a split, and a new row has one right prediction": asked
        and settled(table, recipe, pt.Conventions(), new_rows(table)),
    }
    return [fact for fact, holds in facts.items() if holds]
