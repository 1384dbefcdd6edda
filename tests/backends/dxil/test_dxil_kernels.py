"""Kernels written in MLIR: each becomes a container that Microsoft's validator accepts, whose own code then runs."""

import ctypes
import re

import dxil_stand_in
import numpy as np
import pytest
from dxil_stand_in import IS_MAC, MATMUL

from rlx_mc import InputError
from rlx_mc.backends import dxil
from rlx_mc.backends.dxil import Location, Resource, converter, dxcompiler, lowering, mlir_tools, reader

mlir = dxil_stand_in.mlir
tools = dxil_stand_in.tools
gpu = dxil_stand_in.gpu
off_a_mac = pytest.mark.skipif(IS_MAC, reason="it needs the stand-ins")
RANDOM = np.random.default_rng(0)


def kernel(body, type="f32", before="", arguments=""):
    """64 threads. Each has its number %i and its element %x of %in, and stores %y in %out."""
    buffer = f"memref<64x{type}>"
    return f"""{before}
        func.func @kernel(%in: {buffer}, %out: {buffer}, %thread: vector<3xi32>{arguments}) {{
          %id = vector.extract %thread[0] : i32 from vector<3xi32>
          %i = arith.index_cast %id : i32 to index
          %x = memref.load %in[%i] : {buffer}
          {body}
          memref.store %y, %out[%i] : {buffer}
          return
        }}"""


def mapped(text, x):
    y = np.zeros_like(x)
    dxil.Pipeline(dxil.compile_mlir(text))((1, 1, 1), x, y)
    return y


def test_matmul(gpu):
    shader = dxil.compile_mlir(MATMUL.read_text())
    assert shader.group == (8, 8, 1)
    assert shader.resources == [Resource("SRV", 0, 0), Resource("SRV", 0, 1), Resource("UAV", 0, 2)]
    pipeline = dxil.Pipeline(shader)
    c = np.zeros((32, 32), np.float32)
    a, b = RANDOM.integers(-99, 99, (2, 32, 32)).astype(np.float32)
    pipeline((4, 4, 1), a, b, c)
    np.testing.assert_array_equal(c, a @ b)
    a, b = RANDOM.random((2, 32, 32), np.float32)
    pipeline((4, 4, 1), a, b, c)
    np.testing.assert_allclose(c, a.astype(float) @ b, rtol=1e-6)


def test_the_validator_does_refuse(tools):
    text = lowering.lower(reader.read(mlir_tools.to_llvm(MATMUL.read_text()), None), (8, 8, 1))
    store_to_srv = text.replace("i32 140, %dx.types.Handle %buffer2", "i32 140, %dx.types.Handle %buffer0")
    with pytest.raises(InputError, match=r"(?s)validator refuses.*store should be on uav"):
        dxcompiler.DxCompiler().assemble(store_to_srv)


def test_arithmetic_is_precise(tools):
    text = kernel("%s = math.sqrt %x : f32\n %y = arith.addf %s, %x fastmath<fast> : f32")
    listing = dxcompiler.DxCompiler().disassemble(dxil.compile_mlir(text).container)
    assert re.search(r"= fadd float", listing)
    assert re.search(r"@dx.op.unary.f32\(i32 24, .*!dx.precise", listing)


def test_local_array_with_an_index_from_the_data(gpu):
    body = """
        %squares = memref.alloca() : memref<4x8xi32>
        affine.for %row = 0 to 4 {
          affine.for %column = 0 to 8 {
            %k = affine.apply affine_map<(r, c) -> (8 * r + c)>(%row, %column)
            %n = arith.index_cast %k : index to i32
            %square = arith.muli %n, %n : i32
            %own = arith.addi %square, %id : i32
            memref.store %own, %squares[%row, %column] : memref<4x8xi32>
          }
        }
        %flat = memref.collapse_shape %squares [[0, 1]] : memref<4x8xi32> into memref<32xi32>
        %at = arith.index_cast %x : i32 to index
        %y = memref.load %flat[%at] : memref<32xi32>"""
    x = RANDOM.integers(0, 32, 64, np.int32)
    np.testing.assert_array_equal(mapped(kernel(body, "i32"), x), x**2 + np.arange(64))


def test_functions_with_branches_and_buffers(gpu):
    before = """
        func.func private @mirrored(%buffer: memref<64xi64>, %i: index) -> i64 {
          %at = affine.apply affine_map<(i) -> (63 - i)>(%i)
          %x = memref.load %buffer[%at] : memref<64xi64>
          return %x : i64
        }
        func.func private @by_kind(%kind: index, %x: i64) -> i64 {
          %y = scf.index_switch %kind -> i64
          case 0 { %size = math.absi %x : i64  scf.yield %size : i64 }
          case 5 { %big = arith.constant -5000000000 : i64  scf.yield %big : i64 }
          default { scf.yield %x : i64 }
          return %y : i64
        }"""
    body = """
        %other = func.call @mirrored(%in, %i) : (memref<64xi64>, index) -> i64
        %y = func.call @by_kind(%i, %other) : (index, i64) -> i64"""
    x = -(np.arange(64) << 40)
    wanted = x[::-1].copy()
    wanted[[0, 5]] = 63 << 40, -5_000_000_000
    np.testing.assert_array_equal(mapped(kernel(body, "i64", before), x), wanted)


_MATH = {x.__name__: x for x in (np.sqrt, np.exp, np.exp2, np.log, np.log2, np.log10, np.floor, np.ceil, np.trunc)}
_MATH |= {x.__name__: x for x in (np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh)}
_MATH |= {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "absf": np.abs, "roundeven": np.rint}


@pytest.mark.parametrize("name", _MATH)
def test_mathematical_function(gpu, name):
    x = np.linspace(-2.6, 2.7, 64, dtype=np.float32)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(mapped(kernel(f"%y = math.{name} %x : f32"), x), _MATH[name](x), rtol=1e-5)


@pytest.mark.parametrize(
    ("op", "dtype", "function"),
    [
        *[("maximumf", "f4", np.maximum), ("minimumf", "f4", np.minimum), ("maxnumf", "f4", np.fmax)],
        *[("minnumf", "f4", np.fmin), ("maxsi", "i4", np.maximum), ("minsi", "i4", np.minimum)],
        *[("maxui", "u4", np.maximum), ("minui", "u4", np.minimum)],
    ],
)
def test_extremes(gpu, op, dtype, function):
    x, type, one = np.arange(-32, 32).astype(dtype), *(("f32", "1.0") if dtype == "f4" else ("i32", "1"))
    x[0] = np.nan if dtype == "f4" else 0
    text = kernel(f"%one = arith.constant {one} : {type}\n %y = arith.{op} %x, %one : {type}", type)
    np.testing.assert_array_equal(mapped(text, x), function(x, 1))


def test_slots_follow_the_arguments_and_unused_buffers_take_no_resource(gpu):
    written = range(2, 12)  # more than eight UAVs need a flag
    arguments = ", %unused: memref<1xf32>" + "".join(f", %b{k}: memref<64xf32, 1>" for k in written)
    body = "".join(f"memref.store %x, %b{k}[%i] : memref<64xf32, 1>\n" for k in written)
    body += "%old = memref.load %out[%i] : memref<64xf32>\n %y = arith.subf %old, %x : f32"
    shader = dxil.compile_mlir(kernel(body, arguments=arguments), group=(16, 1, 1))
    assert [(x.kind, x.slot) for x in shader.resources] == [("SRV", 0), ("UAV", 1), *[("UAV", k + 1) for k in written]]
    arrays = RANDOM.random((13, 64), np.float32)
    wanted = [arrays[0].copy(), arrays[1] - arrays[0], arrays[2].copy(), *[arrays[0].copy()] * 10]
    dxil.Pipeline(shader)((4, 1, 1), *arrays)
    np.testing.assert_array_equal(arrays, wanted)


@pytest.mark.parametrize("op", ["arith.addf %x, %x", "arith.divf %x, %x", "math.fma %x, %x, %x"])
def test_doubles_are_for_direct3d_alone(gpu, op):
    shader = dxil.compile_mlir(kernel(f"%y = {op} : f64", "f64"))
    with pytest.raises(InputError, match="Apple GPUs have no f64"):
        dxil.convert(shader.container)


_SAME = "%y = arith.addf %x, %x : f32"
_REFUSED = {
    "llvm.sqrt.f64": kernel("%y = math.sqrt %x : f64", "f64"),
    "llvm.fma.f32 to DXIL; it has no fused": kernel("%y = math.fma %x, %x, %x : f32"),
    "memory of half": kernel("%y = arith.addf %x, %x : f16", "f16"),
    "values of type i8": kernel("%b = arith.trunci %x : i32 to i8\n %y = arith.extsi %b : i8 to i32", "i32"),
    "`atomicrmw`": kernel("%y = memref.atomic_rmw addi %x, %in[%i] : (i32, memref<64xi32>) -> i32", "i32"),
    "argument 4 of kernel \\(float\\)": kernel(_SAME, arguments=", %scale: f32"),
    "dynamic size or layout": kernel(_SAME, arguments=", %any: memref<?xf32>"),
    "memref.alloc ": kernel("%heap = memref.alloc() : memref<64xf32>\n %y = memref.load %heap[%i] : memref<64xf32>"),
    "local array of dynamic size": kernel(
        "%a = memref.alloca(%i) : memref<?xf32>\n %y = memref.load %a[%i] : memref<?xf32>"
    ),
    "chosen at run time": kernel(
        "%c = arith.cmpf olt, %x, %x : f32\n %m = arith.select %c, %in, %out : memref<64xf32>\n"
        "%y = memref.load %m[%i] : memref<64xf32>"
    ),
    "the global table": kernel(
        "%t = memref.get_global @table : memref<64xf32>\n %y = memref.load %t[%i] : memref<64xf32>",
        before="memref.global constant @table : memref<64xf32> = dense<1.0>",
    ),
    "the call of outside": kernel(
        "%y = func.call @outside(%x) : (f32) -> f32", before="func.func private @outside(f32) -> f32"
    ),
    "the call of again": kernel(
        "%y = func.call @again(%x) : (f32) -> f32",
        before="func.func private @again(%x: f32) -> f32 { %y = call @again(%x) : (f32) -> f32  return %y : f32 }",
    ),
    "memref.copy": kernel(f"memref.copy %in, %out : memref<64xf32> to memref<64xf32>\n {_SAME}"),
    "vector.load to DXIL": kernel(
        "%v = vector.load %in[%i] : memref<64xf32>, vector<2xf32>\n %y = vector.extract %v[1] : f32 from vector<2xf32>"
    ),
    "gpu.barrier to DXIL": kernel(f"gpu.barrier\n {_SAME}"),
    "line 6:.*undeclared SSA value": kernel("%y = arith.addf %x, %nothing : f32"),
    "several kernels \\(kernel, other\\)": kernel(_SAME, before="func.func @other() { return }"),
    "there is no kernel": "",
    "a group of 64,64,1 threads": MATMUL.read_text().replace("8,8,1", "64,64,1"),
}


@pytest.mark.parametrize("reason", _REFUSED)
def test_what_cannot_be_lowered_is_refused_by_name(tools, reason):
    with pytest.raises(InputError, match=f"(?s)^mine.mlir: .*{reason}"):
        dxil.compile_mlir(_REFUSED[reason], origin="mine.mlir")


def test_one_of_several_kernels_can_be_named(tools):
    text = kernel(_SAME, before="func.func @other() { return }")
    assert dxil.compile_mlir(text, entry="other").resources == []
    with pytest.raises(InputError, match="no function third; choose from other, kernel"):
        dxil.compile_mlir(text, entry="third")


def test_argument_buffer_byte_for_byte():
    locations = [Location("UAV", 0, 2, 0, 24), Location("SRV", 0, 0, 48, 24)]
    table = dxil.argument_buffer(locations, {0: (0x0102030405060708, 4096), 1: (1, 1), 2: (0x15_0000_8000, 2**32 - 1)})
    assert table == bytes.fromhex(
        "0080000015000000 0000000000000000 ffffffff00000000"
        "0000000000000000 0000000000000000 0000000000000000"
        "0807060504030201 0000000000000000 0010000000000000"
    )
    with pytest.raises(InputError, match="less than 4 GiB"):
        dxil.argument_buffer(locations[:1], {2: (0, 2**32)})
    with pytest.raises(InputError, match="no plain buffer"):
        dxil.argument_buffer([Location("SRV", 0, 0, 0, 8)], {0: (0, 4)})


@off_a_mac
def test_a_failed_dispatch_is_an_error_and_the_converter_leaks_nothing(gpu):
    pipeline = dxil.Pipeline(dxil.compile_mlir(kernel(_SAME)))
    short = np.zeros(63, np.float32)
    assert ctypes.c_int.in_dll(converter.library(), "alive").value == 0
    with pytest.raises(InputError, match="Metal cannot run the kernel: page fault"):
        pipeline((1, 1, 1), short, short)
    with pytest.raises(TypeError, match="uses 2 buffers, not 1"):
        pipeline((1, 1, 1), short)


@pytest.mark.parametrize(
    ("variable", "load", "remedy"),
    [
        (mlir_tools.VARIABLE, lambda: mlir_tools.find("mlir-opt"), "apt install mlir-"),
        (dxcompiler.VARIABLE, dxcompiler.DxCompiler, "install the Vulkan SDK"),
        (converter.VARIABLE, converter.library, "install Apple's Metal shader converter"),
    ],
)
def test_a_missing_tool_says_how_to_get_it(monkeypatch, tmp_path, variable, load, remedy):
    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(InputError, match=remedy) as refusal:
        load()
    assert variable in str(refusal.value)


def test_libdxcompiler_is_found_in_the_vulkan_sdk(tools, monkeypatch, tmp_path):
    if not dxil_stand_in.PACKAGED.exists():
        pytest.skip("it needs the library that .ci/install-dxil-tools fetches")
    (tmp_path / "lib").symlink_to(dxil_stand_in.PACKAGED.parent)
    monkeypatch.delenv(dxcompiler.VARIABLE)
    monkeypatch.setenv("VULKAN_SDK", str(tmp_path))
    assert dxcompiler.DxCompiler().version == (1, 8)
