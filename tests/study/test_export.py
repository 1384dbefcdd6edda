"""rlxmc export"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import dxil_stand_in
import llvmlite.binding as binding
import pytest
from click.testing import CliRunner
from dxil_stand_in import MATMUL
from folders import ROOT, SUPPORT

import rlx_mc
from rlx_mc.backends import dxil
from rlx_mc.backends.dxil import mlir_tools
from rlx_mc.backends.dxil.dxcompiler import DxCompiler
from rlx_mc.backends.dxil.shader import reflect
from rlx_mc.cli.export import export as command

mlir = dxil_stand_in.mlir
tools = dxil_stand_in.tools
gpu = dxil_stand_in.gpu
CIRCUITS = ROOT / "benchmarks" / "circuits"
LADDER = CIRCUITS / "ladder.cir"


def export(source, target, *more, status=0):
    done = CliRunner().invoke(command, [str(source), "--target", target, *map(str, more)], catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


def test_llvm_verifies():
    module = binding.parse_assembly(export(LADDER, "llvm").stdout)
    module.verify()
    assert not module.get_function("kernel").is_declaration


def test_the_options_of_a_study_shape_the_kernel(netlist):
    path = netlist("V1 a 0 1\nR1 a b {mc(1k,0.01)}\nR2 b 0 1k")
    varied = export(path, "cuda", "--tol", "R2=1%").stdout
    assert 'extern "C" __global__' in varied
    assert varied == rlx_mc.export(rlx_mc.Study(path, tolerances={"R2": "1%"}), "cuda") != rlx_mc.export(path, "cuda")


@pytest.mark.skipif(not shutil.which("g++"), reason="it needs g++")
def test_metal_is_a_whole_file():
    text = export(LADDER, "metal").stdout.replace("#include <metal_stdlib>", '#include "metal_stand_in.h"')
    check = ["g++", "-std=gnu++14", "-fsyntax-only", "-w", f"-I{SUPPORT}", "-x", "c++", "-"]
    done = subprocess.run(check, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:2000]


@pytest.mark.parametrize("name", ["ladder", "filter", "opamp", "supply"])
def test_upstream_verifies_the_mlir(mlir, name):
    text = export(CIRCUITS / f"{name}.cir", "mlir").stdout
    done = subprocess.run([mlir_tools.find("mlir-opt")], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "func.func @draws" in done.stdout


def test_exported_mlir_gives_the_container_of_the_netlist(tools, tmp_path):
    export(LADDER, "mlir", "-o", tmp_path / "ladder.mlir")
    container = export(LADDER, "dxil").stdout_bytes
    assert export(tmp_path / "ladder.mlir", "dxil").stdout_bytes == container == DxCompiler().validate(container)
    assert reflect(container).group == (32, 1, 1)


def test_metallib(gpu, tmp_path):
    export(MATMUL, "metallib", "-o", tmp_path / "matmul.metallib")
    assert (tmp_path / "matmul.metallib").read_bytes() == dxil.convert(rlx_mc.export(MATMUL, "dxil")).metallib


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MATMUL, "cuda"), "becomes dxil or metallib, not cuda"),
        ((MATMUL, "dxil", "--tol", "R*=1%"), "is a kernel, not a netlist"),
        (("absent.mlir", "dxil"), "cannot read absent.mlir"),
        ((LADDER, "spirv"), "'spirv' is not one of"),
    ],
)
def test_refusals(arguments, message):
    assert message in export(*arguments, status=2).stderr


@pytest.mark.parametrize(("source", "target"), [(LADDER, "llvm"), (MATMUL, "dxil")])
def test_the_input_is_not_overwritten(tmp_path, source, target):
    copy = Path(shutil.copy(source, tmp_path))
    assert "name another" in export(copy, target, "-o", copy, status=2).stderr
    assert copy.read_bytes() == source.read_bytes()


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="it needs a pseudo-terminal")
def test_binary_is_kept_off_a_terminal():
    screen, terminal = os.openpty()
    arguments = [Path(sys.executable).with_name("rlxmc"), "export", LADDER, "--target", "dxil"]
    done = subprocess.run(arguments, stdout=terminal, stderr=subprocess.PIPE, text=True, timeout=60)
    os.close(screen)
    os.close(terminal)
    assert done.returncode == 2
    assert "add -o FILE" in done.stderr
