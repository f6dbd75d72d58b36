"""Compiling the grower and the parts that some trees need, on several cores if they are many."""

from functools import cache, partial
from typing import Any

import numpy as np
from numba import types

from purecart._engine.growth import grower
from purecart._engine.growth.parts import PARTS, Case, compile_part, signature_of
from purecart._engine.numba.assistants import assisted
from purecart._engine.numba.compiler import is_cached
from purecart._support.arrays import Ints


@cache
def addresses(work: Any, cases: Case) -> Ints:
    """The table of addresses, with zeros for the parts that the cases do not need."""
    needed = {at: part for at, (part, case) in enumerate(PARTS.items()) if not case or case & cases}
    absent = [at for at, part in needed.items() if not is_cached(part, signature_of(part, work), "part")]
    with assisted([partial(_compiled, at, work) for at in absent]):
        grower.run.compile((work.target, types.int64))  # type: ignore[attr-defined]
        return np.array([_compiled(at, work).address if at in needed else 0 for at in range(len(PARTS))])


@cache
def _compiled(place: int, work: Any) -> Any:
    return compile_part([*PARTS][place], work)
