"""Branches and loops of a traced program, as Python `with` and `for` statements."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from rlx_mc.jit.dual import Dual, derivatives, primal
from rlx_mc.jit.ir import Space, Type
from rlx_mc.jit.memory import Cell, Table
from rlx_mc.jit.trace import Num, apply, current, is_constant, span

T = TypeVar("T")


@contextmanager
def when(condition: Num) -> Iterator[None]:
    """A branch: stores in the body take effect only where `condition` holds. A vector skips it if no lane needs it."""
    if condition is True:
        yield
        return
    with current().block("when", (condition,)):
        yield


def branch(condition: Num, if_true: Callable[[], T], if_false: Callable[[], T]) -> T:
    """Like `where` on what two functions return: a real or a tuple of them, with derivatives.

    A vector skips an arm that none of its lanes takes.
    """
    if is_constant(condition):
        return if_true() if condition else if_false()
    tracer = current()
    cells: dict[tuple[int, Hashable], Cell] = {}  # by the place in the tuple, and None or a derivative's variable
    for is_taken, arm in (condition, if_true), (apply("not", condition), if_false):
        with when(is_taken):
            result: Any = arm()
            outputs = result if isinstance(result, tuple) else (result,)
            for place, output in enumerate(outputs):
                for key, value in {None: primal(output), **derivatives(output)}.items():
                    if (place, key) not in cells:
                        with tracer.before_block():
                            cells[place, key] = Cell(0.0, temporary=True)
                    cells[place, key].value = value
    merged = []
    for place in range(len(outputs)):
        slopes = {key: cell.value for (at, key), cell in cells.items() if at == place and key is not None}
        merged.append(Dual(cells[place, None].value, slopes) if slopes else cells[place, None].value)
    if isinstance(result, tuple):
        return cast(T, getattr(result, "_make", tuple)(merged))
    return cast(T, merged[0])


def any_lane(condition: Num) -> Num:
    """Whether `condition` holds in this thread or in one that shares its vector or warp.

    Which threads those are depends on the back end, so this may decide when a thread works, but never what it computes.
    """
    tracer = current()
    return condition if is_constant(condition) or tracer.persistent else tracer.emit("any", Type.BOOL, (condition,))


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


def column(numbers: Sequence[float], row: Num) -> Num:
    """`numbers[row]`, where `row` is that of a loop over `Rows`. Arithmetic on columns is done while tracing."""
    return numbers[row] if is_constant(row) else current().column(np.array(numbers, float), row.block.rows[0])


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
