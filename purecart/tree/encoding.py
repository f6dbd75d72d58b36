"""A user's table as a model reads it."""

from functools import partial

from purecart._support.arrays import Floats
from purecart.data.encode import MANY_UNSEEN, encode, warn_of_lost_columns
from purecart.data.read.tables import Table
from purecart.tree.forest import Model, trees_of
from purecart.tree.outline import mentions_of


def encode_for(model: Model[object], table: Table) -> Floats:
    """`encode`, with a warning if a column that the model asks about has no value that it knows."""
    schema = trees_of(model)[0].schema
    return checked(model, encode(schema, table))


def checked(model: Model[object], matrix: Floats) -> Floats:
    """The same, for a table that is already encoded."""
    if len(matrix) >= MANY_UNSEEN:
        warn_of_lost_columns(model.schema, matrix, partial(_is_asked, model))
    return matrix


def _is_asked(model: Model[object], position: int) -> bool:
    mentions = (mentions_of(tree, surrogates=False) for tree in trees_of(model))
    return any((own.parts[own.features == position] > 0).any() for own in mentions)
