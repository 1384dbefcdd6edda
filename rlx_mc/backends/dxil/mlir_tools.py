"""Upstream's `mlir-opt` and `mlir-translate`, which verify MLIR and lower it to LLVM IR with bare pointers."""

import json
import os
import shutil
import subprocess

from llvmlite.binding import llvm_version_info

from rlx_mc.errors import InputError, listing

VARIABLE = "RLXMC_MLIR"
VERSION = llvm_version_info[0]  # llvmlite must read what these tools write

_HOMEBREW = f"/opt/homebrew/opt/llvm@{VERSION}/bin", "/opt/homebrew/opt/llvm/bin"
_CENSUS = "print-op-stats{json}"  # counts the operations, on standard error
_PASSES = (
    "symbol-dce",
    _CENSUS,
    "strip-debuginfo",
    "convert-linalg-to-loops",
    "expand-strided-metadata",
    "lower-affine",
    "convert-scf-to-cf",
    "convert-math-to-llvm",
    "convert-vector-to-llvm",
    "finalize-memref-to-llvm{index-bitwidth=32}",
    "convert-func-to-llvm{index-bitwidth=32 use-bare-ptr-memref-call-conv}",
    "convert-arith-to-llvm{index-bitwidth=32}",
    "convert-index-to-llvm{index-bitwidth=32}",
    "convert-cf-to-llvm{index-bitwidth=32}",
    "convert-ub-to-llvm{index-bitwidth=32}",
    "reconcile-unrealized-casts",
    "canonicalize{region-simplify=normal}",  # takes the pointers out of memref descriptors
    "cse",
    _CENSUS,
)
_MAX_LETTERS = 600  # of a diagnostic, which may go on to print the whole module


def find(tool: str) -> str:
    chosen = os.environ.get(VARIABLE)
    for folder in [chosen] if chosen else [None, *_HOMEBREW]:
        for name in f"{tool}-{VERSION}", tool:
            if path := shutil.which(name, path=folder):
                return path
    raise InputError(
        f"{tool} is {f'not in {chosen}' if chosen else 'missing'}; install MLIR {VERSION} (`apt install "
        f"mlir-{VERSION}-tools`, `brew install llvm@{VERSION}`), or set {VARIABLE} to the folder that holds it"
    )


def to_llvm(mlir: str) -> str:
    lowered = _run("mlir-opt", f"--pass-pipeline=builtin.module({','.join(_PASSES)})", mlir)
    given, left = (json.JSONDecoder().raw_decode("{" + text)[0] for text in f"\n{lowered.stderr}".split("\n{")[-2:])
    # A conversion leaves what it cannot convert as it is, and says nothing.
    if "func.func" in left:
        raise InputError("cannot lower a memref argument of dynamic size or layout; declare the most that it holds")
    stuck = [op for op in left if not op.startswith(("llvm.", "builtin."))]
    if "builtin.unrealized_conversion_cast" in left:  # vector operations convert, but to other indices than the rest
        stuck = stuck or [op for op in given if op.startswith("vector.") and op != "vector.extract"]
    if stuck:
        raise InputError(f"cannot lower {listing(stuck)} to DXIL")
    return _run("mlir-translate", "--mlir-to-llvmir", lowered.stdout).stdout


def _run(tool: str, option: str, text: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([find(tool), option], input=text, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        lines = done.stderr[max(done.stderr.find("<stdin>:"), 0) :].replace("<stdin>:", "line ").splitlines()
        diagnostic = "\n".join(lines[:2])
        raise InputError(f"{tool} refuses the kernel: {diagnostic[:_MAX_LETTERS]}")
    return done
