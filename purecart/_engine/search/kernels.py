"""What Python calls."""

from purecart._engine.numba.compiler import entry
from purecart._engine.numba.references import refer
from purecart._engine.search import vectors  # noqa: F401  # which teaches numba the lanes
from purecart._rules import stumps, two_levels
from purecart._rules.stumps import Layout, Places, Scratch, Table
from purecart._rules.two_levels import State, Task
from purecart._support.arrays import Bools


@entry
def arrange(ranks: Places, orders: Places, is_member: Bools, layout: Layout) -> None:
    stumps.arrange(ranks, orders, is_member, refer(layout))


@entry
def advance(table: Table, layout: Layout, scratch: Scratch, state: State, task: Task) -> int:
    return two_levels.advance(refer(table), refer(layout), refer(scratch), refer(state), task)
