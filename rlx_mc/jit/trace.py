"""Records arithmetic on `Value`s, folding constants, sharing subexpressions and lifting work out of loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlx_mc.jit.columns import folded
from rlx_mc.jit.contraction import contract
from rlx_mc.jit.ir import BLOCKS, PURE, Block, Instruction, Memory, Program, Space, Type, assemble
from rlx_mc.jit.specialisation import specialise_calls
from rlx_mc.threads import check_cancelled

# A Python number, a Value, a Dual or a Complex. Any operation may fold to a plain number, so
# code that is traced cannot tell which it holds, and neither can a type checker.
Num: TypeAlias = Any

_active: ContextVar[Tracer] = ContextVar("tracer")
current = _active.get

_CONSTRUCTOR: dict[Type, type] = {Type.REAL: float, Type.INT: int, Type.BOOL: bool}
_COMMUTES = frozenset(("add", "mul", "and", "or", "xor", "eq"))


def is_constant(x: Num) -> bool:
    return isinstance(x, (int, float))


def is_zero(x: Num) -> bool:
    """Whether `x` is known, while tracing, to be zero."""
    return isinstance(x, (int, float)) and x == 0


def type_of(x: Num) -> Type:
    if isinstance(x, Instruction):
        return x.type
    return Type.BOOL if isinstance(x, bool) else Type.INT if isinstance(x, int) else Type.REAL


def convert(x: Num, to: Type) -> Num:
    if not isinstance(x, Value):
        return _CONSTRUCTOR[to](x)
    if x.type is to:
        return x
    if x.type is Type.BOOL:
        return apply("select", x, convert(1, to), convert(0, to))
    return x > 0 if to is Type.BOOL else apply("to_real" if to is Type.REAL else "to_int", x)


def apply(op: str, *operands: Num) -> Num:
    """The pure operation `op` of the IR, recorded unless its result is already known."""
    result, meaning = PURE[op]
    if not any(type(x) is Value for x in operands):
        return meaning(*operands)
    first = op == "select"
    types = [type_of(x) for x in operands[first:]]
    common = Type.REAL if Type.REAL in types or op == "div" else Type.INT if Type.INT in types else Type.BOOL
    if common is Type.BOOL and op in ("add", "sub", "mul", "neg"):
        common = Type.REAL
    operands = (*operands[:first], *[convert(x, common) for x in operands[first:]])
    if op in _COMMUTES and type(operands[0]) is not Value:
        operands = operands[::-1]
    simpler = _simplify(op, *operands)
    if simpler is None:
        simpler = _fold_columns(op, operands)
    return current().pure(op, result or common, operands) if simpler is None else simpler


def _fold_columns(op: str, operands: tuple[Num, ...]) -> Num:
    """The column that `op` gives, if its operands are constants and columns of one loop; else None."""
    rows = None
    for x in operands:
        if type(x) is Value:
            if x.op != "column" or rows not in (None, x.operands[0].block.rows[0]):
                return None
            rows = x.operands[0].block.rows[0]
    numbers = folded(op, [x.numbers if type(x) is Value else x for x in operands])
    return None if numbers is None else current().column(numbers, rows)


def _negated(x: Num) -> bool:
    return type(x) is Value and x.op == "neg" and x.block.open


def _simplify(op: str, a: Num, b: Num = None, c: Num = None) -> Num:
    """A cheaper equal of the operation, or None. Like any sparse solver, it takes 0·x to be 0."""
    if op == "select":
        if type(a) is not Value:
            return b if a else c
        return b if b is c or (is_constant(b) and is_constant(c) and b == c) else None
    if op == "neg":
        return a.operands[0] if _negated(a) else None
    if op == "abs":
        return abs(a.operands[0]) if _negated(a) else None
    if is_constant(b):
        if op in ("add", "sub", "xor", "or") and b == 0:
            return a
        if op == "mul" and b in (0, 1, -1):
            return a if b == 1 else -a if b else b
        if op == "div" and b != 0:
            return a * (1 / b)
        if op in ("and", "or") and isinstance(b, bool):
            return a if b == (op == "and") else b
    elif is_zero(a) and op in ("sub", "div"):
        return -b if op == "sub" else a
    # Signs move outward, where they cancel or turn a sum into a difference.
    if op in ("add", "sub") and _negated(b):
        return a - b.operands[0] if op == "add" else a + b.operands[0]
    if op == "add" and _negated(a):
        return b - a.operands[0]
    if op == "sub" and _negated(a):
        return -(a.operands[0] + b)
    if op in ("mul", "div") and (_negated(a) or _negated(b)):
        return -(apply(op, -a, b) if _negated(a) else apply(op, a, -b))
    return None


def _operator(op: str, reflected: bool = False) -> Callable[[Value, Num], Num]:
    def method(self: Value, other: Num) -> Num:
        if not isinstance(other, (Value, int, float)):
            return NotImplemented
        return apply(op, other, self) if reflected else apply(op, self, other)

    return method


class Value(Instruction):
    """The result of an instruction. `==` compares identity; `functions.equal` compares numbers."""

    __slots__ = ()
    __array_ufunc__ = None

    __add__ = _operator("add")
    __radd__ = _operator("add", True)
    __sub__ = _operator("sub")
    __rsub__ = _operator("sub", True)
    __mul__ = _operator("mul")
    __rmul__ = _operator("mul", True)
    __truediv__ = _operator("div")
    __rtruediv__ = _operator("div", True)
    __lt__ = _operator("lt")
    __gt__ = _operator("lt", True)
    __le__ = _operator("le")
    __ge__ = _operator("le", True)
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __xor__ = __rxor__ = _operator("xor")
    __rshift__ = _operator("shr")
    __floordiv__ = _operator("quotient")

    def __neg__(self) -> Num:
        return apply("neg", self)

    def __abs__(self) -> Num:
        return apply("abs", self)

    def __bool__(self) -> bool:
        raise TypeError("a traced value has no truth while tracing: use `where` or `when`")


class Tracer:
    """Collects one program while it is the context.

    With `persistent`, every cell lives in scratch, so that a later launch can go on where this one stopped.
    """

    def __init__(self, persistent: bool = False) -> None:
        self.persistent = persistent
        self.stack = [Block()]
        self.divergent: list[Block | None] = [None]  # the open blocks that only some threads of a tile enter
        self.parameters: list[Memory] = []
        self.indices: dict[object, Value] = {}  # of the open loops over `Rows`
        self._pools: dict[Type, tuple[Memory, list[NDArray[Any]]]] = {}
        self._spilled: dict[Value, Memory] = {}

    def __enter__(self) -> Tracer:
        self._token = _active.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _active.reset(self._token)

    def program(self) -> Program:
        """Ends the tracing, and optimises what it recorded."""
        body = self.stack[0]
        program = assemble(body, self.parameters, {}, self.persistent)
        if program.functions:
            specialise_calls(body)
            program = assemble(body, self.parameters, {}, self.persistent)
        self._load_columns(body)
        contract(body)
        constants = {memory.name: np.concatenate(tables) for memory, tables in self._pools.values()}
        return program._replace(parameters=tuple(self.parameters), constants=constants)

    def column(self, numbers: NDArray[Any], rows: object) -> Num:
        """The entry of `numbers` for the present row of the loop `rows`; a constant if all are equal."""
        if (numbers == numbers[0]).all():
            return numbers[0].item()
        index = self.indices[rows]
        value = Value("column", Type.BOOL if numbers.dtype == bool else Type.REAL, (index,), self.stack[-1])
        value.numbers = numbers
        value.block.body.append(value)
        return value

    def _load_columns(self, block: Block) -> None:
        """Turns the columns that are left into loads from the program's constants."""
        instructions = block.body
        block.body = []
        for x in instructions:
            if x.op in BLOCKS:
                self._load_columns(x.body)
            elif x.op == "column":
                memory, start = self.pool(x.numbers.astype(float))
                block.body.append(place := Value("add", Type.INT, (*x.operands, start), block))
                load = x
                if x.type is Type.BOOL:
                    block.body.append(load := Value("load", Type.REAL, (), block))
                    x.op = "lt"
                    x.operands = 0.5, load
                load.op = "load"
                load.operands = (place,)
                load.memory = memory
                del x.numbers
            block.body.append(x)

    def parameter(self, space: Space, type: Type, name: str, size: int = 0) -> Memory:
        self.parameters.append(Memory(space, type, size, name))
        return self.parameters[-1]

    def pool(self, numbers: NDArray[Any]) -> tuple[Memory, int]:
        """Adds `numbers` to the program's constants; returns their table and where they start in it."""
        type = Type.REAL if numbers.dtype.kind == "f" else Type.INT
        if type not in self._pools:
            self._pools[type] = self.parameter(Space.TABLE, type, f"constant_{type.value}"), []
        memory, tables = self._pools[type]
        tables.append(numbers.astype(np.float64 if type is Type.REAL else np.int32))
        start = memory.size
        memory.size = memory.size + len(numbers)
        return memory, start

    def emit(self, op: str, type: Type, operands: tuple[Num, ...], memory: Memory | None = None) -> Value:
        """Appends an instruction that must stay where it is."""
        value = Value(op, type, tuple(map(self.recall, operands)), self.stack[-1])
        if memory:
            value.memory = memory
            value.varying |= memory.space not in (Space.TABLE, Space.SCALAR, Space.COUNTER)
        value.block.body.append(value)
        return value

    def pure(self, op: str, type: Type, operands: tuple[Num, ...]) -> Value:
        """Records an operation without effects, in the outermost block that can hold it, unless it is there already."""
        operands = tuple(map(self.recall, operands))
        depth = max([x.block.depth for x in operands if isinstance(x, Value)])
        key = (op, type, *operands)
        home = None
        for block in self.stack[depth:]:
            if key in block.known:
                return block.known[key]  # type: ignore[no-any-return]
            if home is None and block.repeats and block.depth > depth:
                home = block.parent
        home = home or self.stack[-1]
        value = home.known[key] = Value(op, type, operands, home)
        home.body.append(value)
        return value

    def leaf(self, op: str, type: Type, memory: Memory | None = None) -> Value:
        """A value that is there from the start of the program."""
        top = self.stack[0]
        if (op, memory) not in top.known:
            value = top.known[op, memory] = Value(op, type, (), top)
            value.varying = op == "lane"
            if memory:
                value.memory = memory
            top.body.append(value)
        return top.known[op, memory]  # type: ignore[no-any-return]

    @contextmanager
    def block(self, op: str, operands: tuple[Num, ...] = (), memory: Memory | None = None) -> Iterator[Block]:
        check_cancelled()
        parent = self.stack[-1]
        opener = self.emit(op, Type.INT, operands, memory)
        parent.body.pop()  # it goes back after whatever is lifted out of it
        opener.body = Block(parent, repeats=op != "when")
        self.stack.append(opener.body)
        self.divergent.append(opener.body if opener.varying else self.divergent[-1])
        yield opener.body
        self.divergent.pop()
        self.stack.pop().open = False
        parent.body.append(opener)

    @contextmanager
    def before_block(self) -> Iterator[None]:
        """Traces the body just ahead of the open block."""
        block = self.stack.pop()
        divergent = self.divergent.pop()
        yield
        self.stack.append(block)
        self.divergent.append(divergent)

    def recall(self, x: Num) -> Num:
        """`x`, made usable here though the block that computed it may have ended.

        Table entries and indices are computed again. Anything else is kept in memory: one element for
        each row if it comes from a loop over `Rows`, which must then be running again.
        """
        if type(x) is not Value or x.block.open:
            return x
        known = self.stack[-1].known
        if x not in known:
            known[x] = self._recompute(x) if self._is_cheap(x) else self._reload(x)
        return known[x]

    @staticmethod
    def _is_cheap(x: Value) -> bool:
        return not x.varying and (x.type is Type.INT or x.op in ("load", "column"))

    def _recompute(self, x: Value) -> Num:
        if x.op == "index":
            return self.indices[x.block.rows[0]]
        if x.op == "column":
            return self.column(x.numbers, x.operands[0].block.rows[0])
        if x.op == "load":
            return self.emit("load", x.type, x.operands, x.memory)
        return apply(x.op, *map(self.recall, x.operands))

    def _reload(self, x: Value) -> Num:
        loop: Block | None = x.block
        while loop and not loop.rows:
            loop = loop.parent
        rows, index = loop.rows if loop and not loop.open else (None, 0)
        if x not in self._spilled:
            in_cell = not (rows or self.persistent)
            memory = Memory(Space.CELL, x.type) if in_cell else Memory(Space.SCRATCH, Type.REAL, len(rows or [0]))
            self._spilled[x] = memory
            stored = x
            if x.type is not memory.type:
                op, operands = ("select", (x, 1.0, 0.0)) if x.type is Type.BOOL else ("to_real", (x,))
                stored = Value(op, Type.REAL, operands, x.block)
                x.block.body.append(stored)
            store = Value("store", Type.REAL, (index, stored), x.block)
            store.memory = memory
            x.block.body.append(store)
        memory = self._spilled[x]
        return convert(self.emit("load", memory.type, (self.indices[rows] if rows else 0,), memory), x.type)


def span(start: Num, stop: Num, keep_rolled: bool = False) -> Iterator[Num]:
    """A traced loop like `range`. The body must not `break`, and reaches later passes only through cells and arrays.

    With `keep_rolled`, the loop is not written out when its program is unrolled.
    """
    tracer = current()
    if is_constant(start) and is_constant(stop) and stop - start < 2:
        yield from range(start, stop)
        return
    with tracer.block("count", (start, stop)) as body:
        body.keep_rolled = keep_rolled
        yield tracer.emit("index", Type.INT, ())
