"""Traces a large pure function once, and calls it from every place and every program that needs it."""

from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from rlx_mc.jit.dual import Dual, chain, derivatives, primal
from rlx_mc.jit.ir import Function, Type, walk
from rlx_mc.jit.trace import Num, Tracer, Value, convert, current, type_of

P = ParamSpec("P")
T = TypeVar("T")


class _Input(NamedTuple):
    """The place of a traced value in a subroutine's arguments. A `Dual` is an independent variable there."""

    type: Type
    is_dual: bool


class _Nested(NamedTuple):
    """A container or a plain object, in a form that can be hashed."""

    kind: Any  # its class
    keys: tuple[Any, ...] | None  # None for a sequence
    items: tuple[Any, ...]


def _split(x: Any, traced: list[Num]) -> Any:
    """The structure of `x` with its constants. Its traced values are appended to `traced`."""
    if isinstance(x, Value | Dual):
        traced.append(x)
        return _Input(type_of(primal(x)), isinstance(x, Dual))
    if x is None or isinstance(x, int | float | str) or callable(x):
        return x
    if isinstance(x, tuple | list):
        return _Nested(type(x), None, tuple([_split(item, traced) for item in x]))
    entries = x if isinstance(x, dict) else vars(x)
    return _Nested(type(x), tuple(entries), tuple([_split(item, traced) for item in entries.values()]))


def _joined(structure: Any, traced: Iterator[Num]) -> Any:
    """The inverse of `_split`, with other `traced` values."""
    if isinstance(structure, _Input):
        return next(traced)
    if not isinstance(structure, _Nested):
        return structure
    kind, keys, _ = structure
    items = [_joined(item, traced) for item in structure.items]
    if keys is None:
        return kind(*items) if hasattr(kind, "_fields") else kind(items)
    if issubclass(kind, dict):
        return dict(zip(keys, items, strict=True))
    instance = kind.__new__(kind)
    vars(instance).update(zip(keys, items, strict=True))
    return instance


def _inputs(structure: Any) -> Iterator[_Input]:
    if isinstance(structure, _Input):
        yield structure
    elif isinstance(structure, _Nested):
        for item in structure.items:
            yield from _inputs(item)


class _Traced(NamedTuple):
    """A subroutine for one structure of arguments. The `outputs` of its `structure` are made of its results."""

    function: Function
    structure: Hashable
    outputs: list[Num]
    numbers: dict[Value, int]  # of each value among the function's results


@lru_cache(64)
def _trace(function: Callable[..., Any], structure: Hashable) -> _Traced:
    with Tracer() as tracer:
        inputs = list(_inputs(structure))
        parameters = [tracer.emit("parameter", Type.REAL, ()) for _ in inputs]
        arguments = []
        for k, (parameter, (type, is_dual)) in enumerate(zip(parameters, inputs, strict=True)):
            parameter.varying = True
            arguments.append(Dual(parameter, {k: 1.0}) if is_dual else convert(parameter, type))
        positional, named = _joined(structure, iter(arguments))
        outputs: list[Num] = []
        returned = _split(function(*positional, **named), outputs)
        values = [x for output in outputs for x in (primal(output), *derivatives(output).values())]
        numbers = {x: k for k, x in enumerate(dict.fromkeys(x for x in values if isinstance(x, Value)))}
        results = tuple(tracer.recall(convert(x, Type.REAL)) for x in numbers)
    assert not tracer.parameters, "a subroutine can read no table or buffer"
    body = tracer.stack[0]
    del body.body[: len(parameters)]
    size = sum(1 for _ in walk(body))
    return _Traced(Function(function.__name__, tuple(parameters), body, results, size=size), returned, outputs, numbers)


def subroutine(function: Callable[P, T]) -> Callable[P, T]:
    """Makes `function` a subroutine of the kernel, which is traced once for each set of its constant arguments.

    It must be pure, and read traced values only from its arguments. Those and its result may be nested in tuples,
    dicts and plain objects. Derivatives pass through it.
    """

    @wraps(function)
    def call(*positional: P.args, **named: P.kwargs) -> T:
        arguments: list[Num] = []
        structure = _split((positional, named), arguments)
        if not any(isinstance(primal(x), Value) for x in arguments):
            return function(*positional, **named)
        callee, returned, outputs, numbers = _trace(function, structure)
        tracer = current()
        instruction = tracer.emit("call", Type.INT, tuple(convert(primal(x), Type.REAL) for x in arguments))
        instruction.callee = callee
        instruction.varying = True
        results = [tracer.emit("result", Type.REAL, (instruction, k)) for k in range(len(numbers))]

        def outside(x: Num) -> Num:
            return convert(results[numbers[x]], x.type) if isinstance(x, Value) else x

        def with_derivatives(x: Num) -> Num:
            partials = [(arguments[k], outside(slope)) for k, slope in derivatives(x).items()]  # type: ignore[call-overload]
            return chain(outside(primal(x)), *partials)

        result: T = _joined(returned, map(with_derivatives, outputs))
        return result

    return call
