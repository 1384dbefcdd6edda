"""Branches and loops of a traced program, as Python `with` and `for` statements."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from rlx_mc.jit.ir import Space
from rlx_mc.jit.memory import Cell, Table
from rlx_mc.jit.trace import Num, current, is_constant, span


@contextmanager
def when(condition: Num) -> Iterator[None]:
    """A branch: stores in the body take effect only where `condition` holds. A vector skips it if no lane needs it."""
    if condition is True:
        yield
        return
    with current().block("when", (condition,)):
        yield


@contextmanager
def while_(running: Cell) -> Iterator[None]:
    """A loop in which each thread repeats the body until its `running` is false."""
    in_scratch = running.memory.space is not Space.CELL
    flag = Cell(running.value, temporary=True) if in_scratch else running
    with current().block("while", memory=flag.memory):
        yield
        if in_scratch:
            flag.value = running.value


def each(*columns: Sequence[Any] | NDArray[Any]) -> Iterator[tuple[Num, ...]]:
    """A traced loop like `zip`, over columns of numbers."""
    tables = [Table(column) for column in columns]
    for row in span(0, len(columns[0])):
        yield tuple(table[row] for table in tables)


class Rows:
    """A loop that runs several times. A value computed for a row in one run can be used for it in a later one."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Num]:
        tracer = current()
        for index in span(0, self.count):
            if not is_constant(index):
                tracer.stack[-1].rows = self, index
                tracer.indices[self] = index
            yield index
