"""Writes a program that is lowered to double-float as MLIR, in upstream dialects alone."""

import struct
from typing import Any

from rlx_mc.jit.ir import TILE, Block, Function, Instruction, Memory, Program, Space, Type

_TYPES = {Type.SINGLE: "f32", Type.INT: "i64", Type.BOOL: "i1"}
_ON_SINGLES = {
    "add": "arith.addf",
    "sub": "arith.subf",
    "mul": "arith.mulf",
    "div": "arith.divf",
    "neg": "arith.negf",
    "abs": "math.absf",
    "sqrt": "math.sqrt",
    "floor": "math.floor",
    "round": "math.roundeven",
    "fma": "math.fma",
    "lt": "arith.cmpf olt,",
    "le": "arith.cmpf ole,",
    "eq": "arith.cmpf oeq,",
    "select": "arith.select",
}
_ON_INTEGERS = {
    "add": "arith.addi",
    "sub": "arith.subi",
    "mul": "arith.muli",
    "and": "arith.andi",
    "or": "arith.ori",
    "xor": "arith.xori",
    "shr": "arith.shrui",
    "quotient": "arith.divui",
    "lt": "arith.cmpi slt,",
    "le": "arith.cmpi sle,",
    "eq": "arith.cmpi eq,",
    "select": "arith.select",
}
_MAX_ELEMENTS = 2**27  # a memref that becomes a bare pointer needs a static size, and a bound will do


def source(program: Program) -> str:
    """A module with the kernel `draws`, for which a group of threads is a tile.

    Its buffers are the program's parameters, then the scratch, then the number of the first tile.
    """
    return _MlirWriter(program).module()


def _type(x: Any) -> str:
    if isinstance(x, Instruction):
        return _TYPES[x.type]
    return "i1" if isinstance(x, bool) else "i64" if isinstance(x, int) else "f32"


def _memref(memory: Memory) -> str:
    element = "i32" if memory.space is Space.TABLE and memory.type is Type.INT else _TYPES[memory.type]
    is_scalar = memory.space in (Space.CELL, Space.COUNTER, Space.SCALAR)
    return f"memref<{element}>" if is_scalar else f"memref<{_MAX_ELEMENTS}x{element}>"


class _MlirWriter:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.depth = 1
        self.lines: list[str] = []
        self.names: dict[Instruction | Memory | Block, str] = {}
        self.constants: dict[str, str] = {}

    def module(self) -> str:
        return "\n".join([*[line for f in self.program.functions for line in self.function(f)], *self.kernel(), ""])

    def function(self, function: Function) -> list[str]:
        self.names.update({parameter: f"%a{k}" for k, parameter in enumerate(function.parameters)})
        parameters = ", ".join(f"{self.names[x]}: {_type(x)}" for x in function.parameters)
        types = ", ".join(map(_type, function.results))
        self.block(function.body)
        self.write(f"return {', '.join(map(self.operand, function.results))} : {types}")
        return [f"func.func private @{function.name}({parameters}) -> ({types}) {{", *self.finish()]

    def kernel(self) -> list[str]:
        program = self.program
        let = self.let
        self.names.update({memory: f"%p{k}" for k, memory in enumerate(program.parameters)})
        thread = let(f"arith.extui {let('vector.extract %thread[0] : i32 from vector<3xi32>')} : i32 to i64")
        self.tile = let(f"arith.divui {thread}, {self.operand(TILE)} : i64")
        self.lane = let(f"arith.remui {thread}, {self.operand(TILE)} : i64")
        for cell in program.cells:
            self.names[cell] = let(f"memref.alloca() : {_memref(cell)}")
            zero = {Type.SINGLE: 0.0, Type.INT: 0, Type.BOOL: False}[cell.type]  # DXIL forbids reading what is unset
            self.write(f"memref.store {self.operand(zero)}, {self.element(cell, 0)}")
        self.block(program.body)
        self.write("return")
        return [
            "func.func @draws(",
            *[f"    {self.names[memory]}: {_memref(memory)},  // {memory.name}" for memory in program.parameters],
            f"    %scratch: memref<{_MAX_ELEMENTS}xf32>,  // {program.scratch} rows a tile",
            "    %first_tile: memref<i64>,",
            f'    %thread: vector<3xi32>) attributes {{passthrough = [["hlsl.numthreads", "{TILE},1,1"]]}} {{',
            *self.finish(),
        ]

    def finish(self) -> list[str]:
        lines = [*[f"  {name} = arith.constant {value}" for value, name in self.constants.items()], *self.lines, "}"]
        self.lines = []
        self.constants = {}
        return lines

    def write(self, line: str) -> None:
        self.lines.append("  " * self.depth + line)

    def let(self, expression: str, results: int = 1) -> str:
        name = f"%v{len(self.lines)}"
        self.write(f"{name}{f':{results}' * (results > 1)} = {expression}")
        return name

    def constant(self, value: str) -> str:
        return self.constants.setdefault(value, f"%c{len(self.constants)}")

    def operand(self, x: Any) -> str:
        if isinstance(x, Instruction):
            return self.names[x]
        if isinstance(x, float):
            return self.constant(f"0x{struct.pack('>f', x).hex()} : f32")
        return self.constant(str(x).lower() if isinstance(x, bool) else f"{x} : i64")

    def element(self, memory: Memory, index: Any) -> str:
        """The operands and type of a load or a store."""
        if memory.space in (Space.CELL, Space.COUNTER, Space.SCALAR):
            return f"{self.names[memory]}[] : {_memref(memory)}"
        at = self.operand(index)
        is_scratch = memory.space is Space.SCRATCH
        if memory.space is not Space.TABLE:
            rows = self.program.scratch if is_scratch else memory.size
            first = self.let(f"arith.muli {self.tile}, {self.operand(rows)} : i64")
            if memory.offset:
                first = self.let(f"arith.addi {first}, {self.operand(memory.offset)} : i64")
            start = self.let(f"arith.muli {self.let(f'arith.addi {first}, {at} : i64')}, {self.operand(TILE)} : i64")
            at = self.let(f"arith.addi {start}, {self.lane} : i64")
        at = self.let(f"arith.index_cast {at} : i64 to index")
        return f"{'%scratch' if is_scratch else self.names[memory]}[{at}] : {_memref(memory)}"

    def block(self, block: Block) -> None:
        for instruction in block.body:
            operands = instruction.operands
            match instruction.op:
                case "store":
                    place = self.element(instruction.memory, operands[0])
                    self.write(f"memref.store {self.operand(operands[1])}, {place}")
                case "when":
                    self.nested(f"scf.if {self.operand(operands[0])} {{", instruction.body)
                case "while":
                    self.write("scf.while : () -> () {")
                    self.write(f"scf.condition({self.let(f'memref.load {self.element(instruction.memory, 0)}')})")
                    self.nested("} do {", instruction.body)
                case "count":
                    index = self.names[instruction.body] = f"%i{len(self.lines)}"
                    start, stop, step = map(self.operand, (*operands, 1))
                    self.nested(f"scf.for {index} = {start} to {stop} step {step} : i64 {{", instruction.body)
                case _:
                    self.names[instruction] = self.value(instruction)

    def nested(self, head: str, block: Block) -> None:
        self.write(head)
        self.depth += 1
        self.block(block)
        self.write("scf.yield")
        self.depth -= 1
        self.write("}")

    def value(self, instruction: Instruction) -> str:
        operands = instruction.operands
        let = self.let
        match instruction.op:
            case "tile":
                return let(f"arith.addi {let('memref.load %first_tile[] : memref<i64>')}, {self.tile} : i64")
            case "lane":
                return self.lane
            case "index":
                return self.names[instruction.block]
            case "argument":
                return let(f"memref.load {self.element(instruction.memory, 0)}")
            case "load":
                value = let(f"memref.load {self.element(instruction.memory, operands[0])}")
                is_narrow = _memref(instruction.memory).endswith("i32>")
                return let(f"arith.extsi {value} : i32 to i64") if is_narrow else value
            case "call":
                callee = instruction.callee
                given, taken = (", ".join(map(_type, values)) for values in (callee.parameters, callee.results))
                call = f"func.call @{callee.name}({', '.join(map(self.operand, operands))})"
                return let(f"{call} : ({given}) -> ({taken})", len(callee.results))
            case "result":
                return f"{self.names[operands[0]]}#{operands[1]}"
        return self.arithmetic(instruction.op, [self.operand(x) for x in operands], _type(operands[-1]))

    def arithmetic(self, op: str, operands: list[str], type: str) -> str:
        a = operands[0]
        let = self.let

        def word(op: str, x: str, number: int) -> str:
            return let(f"arith.{op} {x}, {self.constant(f'{number} : i32')} : i32")

        match op:
            case "neg" if type == "i64":
                return let(f"arith.subi {self.operand(0)}, {a} : i64")
            case "not":
                return let(f"arith.xori {a}, {self.operand(True)} : i1")
            case "pow2":
                bits = word("shli", word("addi", let(f"arith.fptosi {a} : f32 to i32"), 127), 23)
                return let(f"arith.bitcast {bits} : i32 to f32")
            case "exponent":
                field = word("andi", word("shrui", let(f"arith.bitcast {a} : f32 to i32"), 23), 255)
                return let(f"arith.sitofp {word('subi', field, 127)} : i32 to f32")
            case "to_real":
                return let(f"arith.sitofp {a} : i64 to f32")
            case "to_int":
                return let(f"arith.fptosi {a} : f32 to i64")
            case "mul32":
                op = "mul"
                operands = [let(f"arith.andi {x}, {self.operand(2**32 - 1)} : i64") for x in operands]
        return let(f"{(_ON_SINGLES if type == 'f32' else _ON_INTEGERS)[op]} {', '.join(operands)} : {type}")
