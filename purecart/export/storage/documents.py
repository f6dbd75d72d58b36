"""A tree or a forest as a JSON document, and back.

The other modules here need msgspec, so they are imported on first use, to keep our own import quick.
"""

import json
from functools import partial

from purecart.errors import ModelError, OptionError
from purecart.tree.forest import Forest, Model, trees_of
from purecart.trees.prediction import make_ready

FORMAT, VERSION = "purecart", 2

dumps = partial(json.dumps, separators=(",", ":"), allow_nan=False, check_circular=False)


def to_json(model: Model[object]) -> str:
    """A model as strict, flat JSON in ASCII, from which `from_json` makes an equal one.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.iris())
    >>> from_json(to_json(tree)) == tree
    True
    """
    from purecart.export.storage import head, numbers, strict, tree_tables

    trees, schema = trees_of(model), model.schema
    columns, target = [head.write_column(c, schema) for c in schema.columns], head.write_target(schema)
    parts = {"format": FORMAT, "version": VERSION, "columns": columns, "target": target}
    if isinstance(model, Forest):
        parts["forest"] = head.write_forest(model)
    pieces = [
        "{\n",
        *(f'"{key}":{dumps(part)},\n' for key, part in parts.items()),
    ]
    is_categorical = tree_tables.categorical_columns(schema)
    for position, tree in enumerate(trees):
        pieces += [
            ",\n" if position else '"trees":[\n',
            numbers.encode(tree_tables.write_tree(tree, is_categorical)),
        ]
    pieces.append("\n]}")
    strict.check_size(sum(map(len, pieces)))
    return "".join(pieces)


def from_json(text: str | bytes) -> Model[object]:
    """The Tree or Forest that `to_json` saved. It runs no code, and checks everything that it reads.

    >>> from_json('{"format": "purecart", "version": 3}')
    Traceback (most recent call last):
    purecart.errors.ModelError: this model has format version 3, and 1 to 2 are known: upgrade purecart
    """
    from purecart.export.storage import head, strict, tree_tables

    parsed = strict.parse(text, tree_tables.compact)
    if not isinstance(parsed, dict) or parsed.get("format") != FORMAT:
        strict.refuse(f'it lacks "format": "{FORMAT}"')
    if not 1 <= (version := strict.typed(parsed.get("version"), int, "version")) <= VERSION:
        raise ModelError(
            f"this model has format version {version}, and 1 to {VERSION} are known: upgrade purecart"
        )
    document, saved = strict.typed(parsed, head.Document, "the document"), parsed["trees"]
    schema = head.read_schema(document.columns, document.target)
    if document.forest is None and len(saved) != 1:
        strict.refuse(f"it has {len(saved):,} trees but no 'forest'")
    trees, is_categorical = [], tree_tables.categorical_columns(schema)
    for position in range(len(saved)):
        try:
            trees.append(tree_tables.read_tree(saved[position], schema, is_categorical))
        except ModelError as error:
            raise ModelError(f"{error} (in tree {position})") from None
        saved[position].clear()  # its arrays are several times the size of the tree
    if document.forest is None:
        return trees[0]
    try:
        forest = head.read_forest(document.forest, trees)
    except (OptionError, OverflowError) as error:
        strict.refuse(str(error))
    make_ready(forest)
    return forest
