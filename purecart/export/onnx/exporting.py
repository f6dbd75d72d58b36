"""A model in ONNX, the format that onnxruntime serves."""

from typing import TYPE_CHECKING

from purecart._support import options
from purecart._support.extras import require
from purecart.data.schema import check_one_target
from purecart.tree.forest import Model, trees_of

if TYPE_CHECKING:
    import onnx


def to_onnx(model: Model[object], *, missing_text: str = "<missing>") -> "onnx.ModelProto":
    """An ONNX model that computes in float64 what a tree or a forest does. It needs the extra `onnx`.

    It has an input for each feature, by name, with a value for each row. Numbers and booleans are float64,
    with NaN for a gap. Text is a string. Dates, times and durations are int64 microseconds, with numpy's NaT
    for a gap. A model of a matrix without column names has the one input "X". The outputs are "prediction"
    and, for classes, "probabilities". What ONNX cannot say raises a `ModelError` that names it.

    Args:
        model: A tree or a forest.
        missing_text: The string that stands for a gap in a column of text. It cannot be a category.

    >>> import numpy as np, onnxruntime, purecart as pc
    >>> tree = pc.grow(pc.classification({"age": [20, 30, 41]}, ["low", "high", "high"]))
    >>> session = onnxruntime.InferenceSession(to_onnx(tree).SerializeToString())
    >>> [output.tolist() for output in session.run(None, {"age": np.array([22.0, np.nan])})]
    [['low', 'high'], [[0.0, 1.0], [1.0, 0.0]]]
    """
    options.instance("missing_text", missing_text, str, "such as '<missing>'")
    check_one_target(trees_of(model)[0].schema, "to_onnx")
    require("onnx", extra="onnx", purpose="to_onnx")
    from purecart.export.onnx.assembly import assemble

    return assemble(model, missing_text)
