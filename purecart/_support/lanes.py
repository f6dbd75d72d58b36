"""Lanes: numbers that a loop treats as one. This is their meaning, and the engine makes them vectors."""

import numpy as np

from purecart._support.arrays import Bools, Floats

LANES = 32
_BITS = 1 << np.arange(LANES)


def filled(number: float) -> Floats:
    return np.full(LANES, number)


def marked(bits: int, number: float) -> Floats:
    """A number in each lane whose bit is set, and 0 in the others."""
    return np.where(bits & _BITS, number, 0.0)


def line(table: Floats, row: int) -> Floats:
    return np.array(table[row])


def put(table: Floats, row: int, lanes: Floats) -> None:
    table[row] = lanes


def larger(first: Floats, second: Floats) -> Floats:
    return np.maximum(first, second)


def smaller(first: Floats, second: Floats) -> Floats:
    return np.minimum(first, second)


def where(holds: Bools, first: Floats, second: Floats) -> Floats:
    return np.where(holds, first, second)
