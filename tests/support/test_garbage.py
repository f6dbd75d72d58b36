"""Pausing the garbage collector leaves it as it was found."""

import gc

import pytest

from purecart._support.garbage import uncollected


@pytest.mark.parametrize("was_on", [False, True])
def test_the_collector_is_left_as_it_was_even_after_an_error(was_on):
    (gc.enable if was_on else gc.disable)()
    try:
        with pytest.raises(KeyError), uncollected():
            with uncollected():
                pass
            assert not gc.isenabled()
            raise KeyError
        assert gc.isenabled() == was_on
    finally:
        gc.enable()
