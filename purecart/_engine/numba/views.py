"""Views: arrays that are spared what Python's rules cost. Only a constant index counts from the end."""

import operator
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_cast
from numba.extending import intrinsic, lower_builtin, models, register_model

from purecart._support.arrays import Array, Scalar


class View(types.Array):  # type: ignore[misc]
    """The numba type of a contiguous array whose indexes are never negative."""

    def __init__(self, dtype: Any, ndim: int = 1, readonly: bool = False) -> None:
        super().__init__(dtype, ndim, "C", readonly, f"View({dtype}, {ndim}, {readonly})")

    def copy(
        self, dtype: Any = None, ndim: int | None = None, layout: Any = None, readonly: bool | None = None
    ) -> Any:
        plain = super().copy(dtype, ndim, layout, readonly)
        return view_of(plain) if plain.layout == "C" else plain

    def unify(self, _: Any, other: Any) -> Any:
        return self.copy(readonly=not (self.mutable and other.mutable)) if other.dtype == self.dtype else None


def view_of(kind: Any) -> Any:
    return View(kind.dtype, kind.ndim, not kind.mutable) if isinstance(kind, types.Array) else kind


def address_in(context: Any, builder: Any, kind: Any, array: Any, start: Any, length: Any = 1) -> Any:
    """Where some items of an array begin. They are checked only if numba checks every index."""
    if context.enable_boundscheck:
        items = context.make_array(kind)(context, builder, array).nitems
        length = cgutils.intp_t(length) if isinstance(length, int) else length
        cgutils.do_boundscheck(
            context, builder, start, builder.add(builder.sub(items, length), cgutils.intp_t(1))
        )
    return builder.gep(_member(context, builder, kind, array, "data"), [start], inbounds=True)


def _member(context: Any, builder: Any, kind: Any, array: Any, name: str) -> Any:
    return context.data_model_manager[kind].get(builder, array, name)


def _slice(context: Any, builder: Any, kind: Any, array: Any, start: Any, length: Any) -> Any:
    model = context.data_model_manager[kind.copy(ndim=1)]
    size = _member(context, builder, kind, array, "itemsize")
    members = {
        "data": address_in(context, builder, kind, array, start, length),
        "nitems": length,
        "itemsize": size,
        "shape": cgutils.pack_array(builder, [length]),
        "strides": cgutils.pack_array(builder, [size]),
    }
    part = model.get_value_type()(None)
    for name, value in members.items():
        part = model.set(builder, part, value, name)
    return part


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """Where an index points in the flat array, and the length of a row."""
    (kind, index_kind, *_), (array, index, *_) = signature.args, arguments
    is_pair = isinstance(index_kind, types.BaseTuple)
    given = (
        zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True)
        if is_pair
        else [(index, index_kind)]
    )
    place, *rest = (context.cast(builder, value, each, types.intp) for value, each in given)
    if kind.ndim == 1:
        return place, None
    width = builder.extract_value(_member(context, builder, kind, array, "shape"), 1)
    start = builder.mul(place, width)
    return (builder.add(start, rest[0]), None) if rest else (start, width)


def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (place, width) = signature.args[0], _place(context, builder, signature, arguments)
    if width is not None:
        return _slice(context, builder, kind, arguments[0], place, width)
    return context.unpack_value(builder, kind.dtype, address_in(context, builder, kind, arguments[0], place))


def _get_constant(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (array, index) = signature.args[0], arguments
    place = cgutils.intp_t(index)
    if index < 0:
        place = builder.add(place, builder.extract_value(_member(context, builder, kind, array, "shape"), 0))
    return _get(context, builder, signature.return_type(kind, types.intp), (array, place))


def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    kind, (place, _) = signature.args[0], _place(context, builder, signature, arguments)
    value = context.cast(builder, arguments[2], signature.args[2], kind.dtype)
    context.pack_value(builder, kind.dtype, value, address_in(context, builder, kind, arguments[0], place))


register_model(View)(models.ArrayModel)
lower_builtin("static_getitem", View, types.IntegerLiteral)(_get_constant)
for _index in (types.Integer, types.BaseTuple):
    lower_builtin(operator.getitem, View, _index)(_get)
    lower_builtin(operator.setitem, View, _index, types.Any)(_set)
for _kinds in ((View, types.Array), (types.Array, View), (View, View)):
    lower_cast(*_kinds)(lambda _, __, ___, ____, array: array)


def _stretch(_: Any, array: Any, start: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _slice(context, builder, array, *values)

    return array.copy(ndim=1)(array, types.intp, types.intp), generate


def _onward(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        length = builder.sub(_member(context, builder, array, values[0], "nitems"), values[1])
        return _slice(context, builder, array, values[0], values[1], length)

    return array.copy(ndim=1)(array, types.intp), generate


def _own(_: Any, array: Any, job: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        span = (
            context.get_getattr(job, name)(context, builder, job, values[1], name)
            for name in ("first", "size")
        )
        return _slice(context, builder, array, values[0], *span)

    return array(array, job), generate


def _as_rows(_: Any, array: Any, width: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        model, (table, length) = context.data_model_manager[array], values
        step = builder.mul(length, _member(context, builder, array, table, "itemsize"))
        for name, value, axis in ("shape", length, 1), ("strides", step, 0):
            pair = builder.insert_value(model.get(builder, table, name), value, axis)
            table = model.set(builder, table, pair, name)
        return table

    return array(array, types.intp), generate


def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.gep(_member(context, builder, array, values[0], "data"), [values[1]])
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(hint, [address, word(0), word(3), word(1)])  # to read, into the nearest cache, as data

    return types.void(array, types.intp), generate


if TYPE_CHECKING:

    def prefetch(array: Array[Scalar], place: int) -> None:
        """Start to load an item, without waiting. A place beyond the array is harmless."""

    def stretch(array: Array[Scalar], start: int, length: int) -> Array[Scalar]:
        """`array.ravel()[start : start + length]`, without the cost of clipping to its ends."""

    def onward(array: Array[Scalar], start: int) -> Array[Scalar]:
        """`array.ravel()[start:]`, likewise."""

    def as_rows(array: Array[Scalar], width: int) -> Array[Scalar]:
        """The start of a matrix's memory, as equally many rows that are no wider."""

    def own(array: Array[Scalar], job: Any) -> Array[Scalar]:
        """`stretch(array, job.first, job.size)`."""

else:
    stretch, onward, own, as_rows, prefetch = map(intrinsic, (_stretch, _onward, _own, _as_rows, _prefetch))
