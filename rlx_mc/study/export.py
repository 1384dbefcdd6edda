"""A circuit's kernel, in the forms that other tools read."""

from pathlib import Path

from rlx_mc import settings
from rlx_mc.backends.cpu import llvm
from rlx_mc.backends.cpu.backend import Target
from rlx_mc.backends.cuda import cuda_source
from rlx_mc.backends.metal import metal_source
from rlx_mc.errors import InputError
from rlx_mc.jit import double_float
from rlx_mc.jit.unrolling import unrolled
from rlx_mc.montecarlo.workload import Workload
from rlx_mc.study.study import File, Study

TARGETS = ("llvm", "cuda", "metal", "mlir", "dxil", "metallib")
_MAX_UNROLLED = 10_000  # instructions


def export(source: Study | File, target: str) -> str | bytes:
    """The sparse solver's kernel for a study, a netlist or a plan: bytes for `dxil` and `metallib`, and else text.

    Those two also take the path of a compute kernel in MLIR.
    """
    target = settings.choice("target", target, TARGETS)
    if not isinstance(source, Study) and Path(source).suffix.lower() == ".mlir":
        return _binary(_read(Path(source)), target, str(source))
    study = source if isinstance(source, Study) else Study(source)
    is_small = Workload(study.compiled, 1).instructions <= _MAX_UNROLLED
    program = unrolled(study.compiled.program) if is_small else study.compiled.program
    match target:
        case "llvm":
            return llvm.source(program, Target().lanes)
        case "cuda":
            return cuda_source.source(program)
        case "metal":
            return metal_source.file(double_float.lower(program))
    from rlx_mc.backends.dxil import mlir_source

    text = mlir_source.source(double_float.lower(program, fma=False))
    return text if target == "mlir" else _binary(text, target, "the circuit's kernel")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _binary(mlir: str, target: str, origin: str) -> bytes:
    from rlx_mc.backends import dxil

    if target not in ("dxil", "metallib"):
        raise InputError(f"{origin} is MLIR, which becomes dxil or metallib, not {target}")
    container = dxil.compile_mlir(mlir, origin=origin).container
    return container if target == "dxil" else dxil.convert(container).metallib
