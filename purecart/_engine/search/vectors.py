"""The functions of `_support.lanes`, as vector instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from purecart._engine.numba.lanes import Vector
from purecart._engine.numba.views import address_in
from purecart._support import lanes
from purecart._support.lanes import LANES

FLOATS, MASK = Vector(types.float64, LANES), Vector(types.boolean, LANES)


def _define(function: Any, typer: Callable[..., Any], lower: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(
        lambda context, builder, called, values: lower(context, builder, called, *values)
    )


def _filled(context: Any, builder: Any, _: Any, number: Any) -> Any:
    return context.cast(builder, number, types.float64, FLOATS)


def _marked(context: Any, builder: Any, called: Any, bits: Any, number: Any) -> Any:
    mask = builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), context.get_value_type(MASK))
    return builder.select(mask, _filled(context, builder, called, number), context.get_constant_null(FLOATS))


def _address(context: Any, builder: Any, called: Any, table: Any, row: Any) -> Any:
    start = address_in(context, builder, called.args[0], table, builder.mul(row, row.type(LANES)), LANES)
    return builder.bitcast(start, context.get_value_type(FLOATS).as_pointer())


def _line(context: Any, builder: Any, called: Any, table: Any, row: Any) -> Any:
    return builder.load(_address(context, builder, called, table, row), align=8)


def _put(context: Any, builder: Any, called: Any, table: Any, row: Any, values: Any) -> None:
    builder.store(values, _address(context, builder, called, table, row), align=8)


def _extreme(comparison: str) -> Callable[..., Any]:
    return lambda _, builder, __, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


_define(lanes.filled, lambda number: FLOATS(types.float64), _filled)
_define(lanes.marked, lambda bits, number: FLOATS(types.int64, types.float64), _marked)
_define(lanes.line, lambda table, row: FLOATS(table, types.intp), _line)
_define(lanes.put, lambda table, row, values: types.none(table, types.intp, FLOATS), _put)
_define(lanes.larger, lambda first, second: FLOATS(FLOATS, FLOATS), _extreme(">"))
_define(lanes.smaller, lambda first, second: FLOATS(FLOATS, FLOATS), _extreme("<"))
_define(
    lanes.where,
    lambda holds, first, second: FLOATS(MASK, FLOATS, FLOATS),
    lambda _, builder, __, *values: builder.select(*values),
)
