"""Rewrites a kernel with bare pointers and a thread id as a DXIL shader, which has neither.

Pointers and structures exist only during the walk. What is left of them is a handle and an offset at each access.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rlx_mc.backends.dxil.intrinsics import intrinsic
from rlx_mc.backends.dxil.module import OVERLOADS, Module, word
from rlx_mc.backends.dxil.reader import Layout, LlvmFunction, LlvmInstruction, LlvmKernel, LlvmScalar, real, refusal

_THREAD_ID = 93
_RAW_BUFFER_LOAD = 139
_RAW_BUFFER_STORE = 140
_BINARY = {"fadd", "fsub", "fmul", "fdiv", "frem", "add", "sub", "mul", "udiv", "sdiv", "urem", "srem"}
_BINARY |= {"and", "or", "xor", "shl", "lshr", "ashr"}
_CONVERSIONS = {"fptosi", "fptoui", "sitofp", "uitofp"}
_CASTS = _CONVERSIONS | {"trunc", "zext", "sext", "fptrunc", "fpext", "bitcast"}
_BYTES = {"i32": 4, "float": 4, "i64": 8, "double": 8}
_ONE_ELEMENT = LlvmScalar("i8", "1")  # the mask of an access


@dataclass(frozen=True)
class _LocalArray:
    name: str
    element: str
    length: int


@dataclass(frozen=True)
class _Pointer:
    base: int | _LocalArray  # a buffer's slot, or a local array
    offset: LlvmScalar  # in bytes


# The value of each name: a `LlvmScalar`, a `_Pointer`, or a dict of the fields of a structure or a vector.
_Values = dict[str, Any]


def lower(kernel: LlvmKernel, group: Sequence[int]) -> str:
    """Rewrites `kernel` as a shader. Buffers take slots in order: one that is stored to is a UAV, any other an SRV."""
    lowering = _ShaderLowering(kernel)
    lowering.kernel()
    return lowering.module.text(kernel.name, group)


def _in_order(function: LlvmFunction) -> list[str]:
    """The blocks that can be reached, each after one of its predecessors, and so after those that dominate it."""
    order = dict.fromkeys([next(iter(function.blocks))])
    pending = list(order)
    while pending:
        for target in function.blocks[pending.pop()][-1].operands:
            if isinstance(target, str) and target in function.blocks and target not in order:
                order[target] = None
                pending.append(target)
    return list(order)


class _ShaderLowering:
    def __init__(self, kernel: LlvmKernel) -> None:
        self.module = Module()
        self._kernel = kernel
        self._labels = {name: f"b{k}" for k, name in enumerate(_in_order(kernel.body))}
        self._calls: list[str] = []

    def kernel(self) -> None:
        values = self._arguments()
        lines = self.module.lines
        phis = []
        lines.append("br label %b0")
        for name, label in self._labels.items():
            lines.append(f"{label}:")
            for x in self._kernel.body.blocks[name]:
                if x.op == "phi":  # its operands may come later
                    self._must_be_a_number(x)
                    phis.append((len(lines), x))
                    values[x.name] = self.module.let(x.type, f"phi {x.type} ")
                elif x.op in ("br", "ret"):
                    lines.append(self._jump(x, values))
                else:
                    values[x.name] = self._instruction(x, values)
        for line, x in phis:
            edges = [(v, block) for v, block in zip(x.operands, x.detail, strict=True) if block in self._labels]
            lines[line] += ", ".join(f"[{_value(v, values).text}, %{self._labels[block]}]" for v, block in edges)

    def _arguments(self) -> _Values:
        module = self.module
        values = {}
        slot = 0
        for number, (name, type) in enumerate(self._kernel.body.parameters.items(), 1):
            value: Any
            if type.startswith("ptr"):
                value = _Pointer(slot, word(0))
                slot = slot + 1
            elif type == "<3 x i32>":
                axes = [module.operation("i32", "threadId.i32", _THREAD_ID, word(axis)) for axis in range(3)]
                value = {(axis,): module.let("i32", call) for axis, call in enumerate(axes)}
            else:
                raise refusal(
                    f"argument {number} of {self._kernel.name} ({type})",
                    "a kernel takes memrefs, and its thread id as vector<3xi32>",
                )
            values[name] = value
        return values

    def _jump(self, x: LlvmInstruction, values: _Values) -> str:
        match x.op, x.operands:
            case "br", [str(target)]:
                return f"br label %{self._labels[target]}"
            case "br", [condition, str(otherwise), str(then)]:  # LLVM keeps the targets in this order
                return f"br {_value(condition, values)}, label %{self._labels[then]}, label %{self._labels[otherwise]}"
            case "ret", []:
                return "ret void"
        raise refusal(f"the result of {self._kernel.name}", "store it in a buffer")

    @staticmethod
    def _must_be_a_number(x: LlvmInstruction) -> None:
        if "ptr" in x.type:
            raise refusal(f"a memref that is chosen at run time (`{x.op}`)", "branch around each access")

    def _instruction(self, x: LlvmInstruction, values: _Values) -> Any:
        module = self.module
        op = x.op
        if op == "call":
            return self._call(str(x.operands[-1]), [_value(v, values) for v in x.operands[:-1]])
        operands = [_value(v, values) for v in x.operands]
        if op == "fdiv" or op in _CONVERSIONS:
            module.needs_double_extensions |= "double" in (x.type, getattr(operands[0], "type", ""))
        match op, operands:
            case _, [LlvmScalar() as a, LlvmScalar() as b] if op in _BINARY:
                return module.let(x.type, f"{op} {a}, {b.text}")
            case (("icmp" | "fcmp"), [LlvmScalar() as a, LlvmScalar() as b]):
                return module.let(x.type, f"{op} {x.detail} {a}, {b.text}")
            case "select", [condition, a, b]:
                self._must_be_a_number(x)
                return module.let(x.type, f"select {condition}, {a}, {b}")
            case _, [LlvmScalar() as a] if op in _CASTS:
                return module.let(x.type, f"{op} {a} to {x.type}")
            case "fneg", [LlvmScalar() as a]:
                return module.let(x.type, f"fsub {real(x.type, -0.0)}, {a.text}")
            case (("freeze" | "addrspacecast"), [a]):
                return a
            case "insertvalue", [fields, field]:
                return (fields if isinstance(fields, dict) else {}) | {x.detail: field}
            case "extractvalue", [dict() as fields] if x.detail in fields:
                return fields[x.detail]
            case "extractelement", [dict() as axes, LlvmScalar(text="0" | "1" | "2" as axis)]:
                return axes[(int(axis),)]
            case "alloca", [count]:
                return self._array(x.detail, count)
            case "getelementptr", [_Pointer() as pointer, *indices]:
                return self._moved(pointer, x.detail, indices)
            case "load", [_Pointer() as pointer]:
                return self._load(pointer, x.type)
            case "store", [LlvmScalar() as value, _Pointer() as pointer]:
                return self._store(pointer, value)
        raise refusal(f"`{op}`" if x.type == "void" else f"`{op}` of {x.type}")

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if name.startswith("llvm.lifetime."):
            return None
        if name.startswith("llvm.memcpy") or name == "memrefCopy":
            raise refusal("memref.copy", "copy in a loop")
        if name.startswith("llvm.") and all(isinstance(x, LlvmScalar) for x in arguments):
            return intrinsic(self.module, name, arguments)
        if name == "malloc":
            raise refusal("memref.alloc", "use memref.alloca")
        if name not in self._kernel.callees or name in self._calls:
            raise refusal(f"the call of {name}", "a function must have a body, and may not call itself")
        callee = self._kernel.callees[name]
        values = dict(zip(callee.parameters, arguments, strict=True))
        ((*body, last),) = callee.blocks.values()
        self._calls.append(name)
        for x in body:
            values[x.name] = self._instruction(x, values)
        self._calls.pop()
        return _value(last.operands[0], values) if last.operands else None

    # Memory

    def _array(self, layout: Layout, count: LlvmScalar) -> _Pointer:
        if not count.text.isdigit():
            raise refusal("a local array of dynamic size")
        _size(layout.element)
        array = _LocalArray(
            f"%array{len(self.module.entry)}", layout.element, int(count.text) * math.prod(layout.shape)
        )
        self.module.entry.append(f"{array.name} = alloca [{array.length} x {array.element}]")
        return _Pointer(array, word(0))

    def _moved(self, pointer: _Pointer, layout: Layout, indices: list[LlvmScalar]) -> _Pointer:
        let = self.module.let
        offset = pointer.offset
        for depth, index in enumerate(indices):
            stride = layout.element_bytes * math.prod(layout.shape[depth:])
            if not index.text.startswith("%"):
                step = word(int(index.text) * stride)
            else:
                narrow = index if index.type == "i32" else let("i32", f"trunc {index} to i32")
                step = let("i32", f"mul {narrow}, {stride}")
            offset = step if offset.text == "0" else let("i32", f"add {offset}, {step.text}")
        return replace(pointer, offset=offset)

    def _element(self, array: _LocalArray, offset: LlvmScalar, type: str) -> LlvmScalar:
        if type != array.element:
            raise refusal(f"an access to a local array of {array.element} as {type}")
        index = self.module.let("i32", f"udiv {offset}, {_size(type)}")
        whole = f"[{array.length} x {type}]"
        return self.module.let(f"{type}*", f"getelementptr {whole}, {whole}* {array.name}, i32 0, {index}")

    def _load(self, pointer: _Pointer, type: str) -> LlvmScalar:
        module = self.module
        size = _size(type)
        if isinstance(pointer.base, _LocalArray):
            return module.let(type, f"load {type}, {self._element(pointer.base, pointer.offset, type)}, align {size}")
        result = f"%dx.types.ResRet.{OVERLOADS[type]}"
        four = f"%v{len(module.lines)}"
        place = module.handle(pointer.base, is_written=False), pointer.offset, word("undef")
        name = f"rawBufferLoad.{OVERLOADS[type]}"
        module.lines.append(
            f"{four} = {module.operation(result, name, _RAW_BUFFER_LOAD, *place, _ONE_ELEMENT, word(size))}"
        )
        return module.let(type, f"extractvalue {result} {four}, 0")

    def _store(self, pointer: _Pointer, value: LlvmScalar) -> None:
        module = self.module
        size = _size(value.type)
        if isinstance(pointer.base, _LocalArray):
            line = f"store {value}, {self._element(pointer.base, pointer.offset, value.type)}, align {size}"
        else:
            place = module.handle(pointer.base, is_written=True), pointer.offset, word("undef")
            name = f"rawBufferStore.{OVERLOADS[value.type]}"
            four = [value, *[LlvmScalar(value.type, "undef")] * 3]
            line = module.operation("void", name, _RAW_BUFFER_STORE, *place, *four, _ONE_ELEMENT, word(size))
        module.lines.append(line)


def _value(operand: LlvmScalar | str, values: _Values) -> Any:
    if isinstance(operand, LlvmScalar):
        return operand
    if operand not in values:
        raise refusal(f"the address of {operand}")
    return values[operand]


def _size(type: str) -> int:
    if type not in _BYTES:
        raise refusal(f"memory of {type}", "use i32, i64, index, f32 or f64")
    return _BYTES[type]
