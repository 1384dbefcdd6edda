"""Writes a program that is lowered to double-float as the header and body of an MLX Metal kernel."""

import math
from typing import ClassVar, NamedTuple

from rlx_mc.backends.c_family import CWriter
from rlx_mc.jit.ir import TILE, Function, Memory, Program, Space, Type, written_buffers

_MAX_INLINED = 4_000  # instructions; a larger program would grow to over 50,000


class MetalSource(NamedTuple):
    """The pieces of an MLX kernel.

    The inputs are the program's parameters, then the scratch as it was, then the number of the first tile. MLX lets no
    kernel write to an input, so the outputs are new copies of the `written` buffers, then of the scratch.
    """

    header: str
    body: str
    inputs: list[str]
    outputs: list[str]
    written: list[Memory]


def source(program: Program) -> MetalSource:
    return _MetalWriter(program).source()


def file(program: Program) -> str:
    """The same kernel as a file for Metal's own compiler, with the signature that MLX would add."""
    kernel = source(program)
    types = _MetalWriter.types
    declarations = [
        f"constant {types[memory.type]}&"
        if memory.space is Space.SCALAR
        else f"const device {'int' if memory.type is Type.INT else 'float'}*"
        for memory in program.parameters
    ]
    declarations += ["const device float*", "constant long&", *["device float*"] * len(kernel.outputs)]
    named = zip(declarations, kernel.inputs + kernel.outputs, strict=True)
    notes = [memory.name for memory in program.parameters] + ["scratch", "the number of the first tile"]
    notes += [f"{name}, afterwards" for name in (*[memory.name for memory in kernel.written], "scratch")]
    parameters = [f"{type} {name} [[buffer({k})]],  // {notes[k]}" for k, (type, name) in enumerate(named)]
    head = ["[[kernel]] void draws(", *parameters, "uint3 thread_position_in_grid [[thread_position_in_grid]]) {"]
    warning = "// Compile with -fno-fast-math: double-float needs each operation rounded as it is written."
    return "\n".join([warning, "#include <metal_stdlib>", kernel.header, *head, kernel.body, "}", ""])


class _MetalWriter(CWriter):
    types: ClassVar = {Type.SINGLE: "float", Type.INT: "long", Type.BOOL: "bool"}
    operations: ClassVar = CWriter.operations | {
        "abs": "metal::fabs({})",
        "div": "metal::precise::divide({}, {})",
        "sqrt": "metal::precise::sqrt({})",
        "floor": "metal::floor({})",
        "round": "metal::rint({})",
        "fma": "metal::fma({}, {}, {})",
        "pow2": "as_type<float>(uint(int({}) + 127) << 23)",
        "exponent": "float(int((as_type<uint>({}) >> 23) & 255) - 127)",
        "shr": "long(ulong({}) >> {})",
        "mul32": "long(ulong(uint({})) * ulong(uint({})))",
        "to_real": "float({})",
        "to_int": "long({})",
        "tile": "first_tile + tile",
    }

    def literal(self, x: float) -> str:
        return f"({x!r}f)" if isinstance(x, float) and math.isfinite(x) else super().literal(x)

    def qualifiers(self, function: Function) -> str:
        return "static inline" if self.program.size <= _MAX_INLINED else "static __attribute__((noinline))"

    def source(self) -> MetalSource:
        program = self.program
        names = self.names
        written = written_buffers(self.program)
        header = ["#pragma METAL fp contract(off)", *self.functions()]

        def copy(name: str, rows: int) -> str:
            at = f"(tile * {rows} + row) * {TILE} + lane"
            return f"for (int row = 0; row < {rows}; row++) {name}[{at}] = {name}_before[{at}];"

        body = [
            f"const long tile = thread_position_in_grid.x / {TILE}, lane = thread_position_in_grid.x % {TILE};",
            f"device float* scratch = memory + tile * {program.scratch * TILE} + lane;",
            *[copy(names[memory], memory.size) for memory in written],
            copy("memory", program.scratch) if program.persistent else "",
            *self.body(),
        ]
        inputs = [names[memory] + "_before" * (memory in written) for memory in program.parameters]
        outputs = [names[memory] for memory in written]
        return MetalSource(
            "\n".join(header) + "\n",
            "\n".join(body),
            [*inputs, "memory_before", "first_tile"],
            [*outputs, "memory"],
            written,
        )
