"""`rlx_mc.solve`: the batched dense LU, for the arrays of NumPy, CuPy, torch and MLX.

A small batch takes a GPU a few microseconds, so the device paths do as little in Python as they can.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from rlx_mc import backends
from rlx_mc.errors import InputError

AnyArray: TypeAlias = Any
_TYPES = ("float32", "float64", "complex64", "complex128")


def solve(A: AnyArray, b: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Solves `A[i] @ x[i] = b[i]` for each i, by LU with partial pivoting, and returns `(x, ok)`.

    `A` is [B,n,n] and `b` is [B,n] or [B,n,k], of one library, type and device, which the results share.
    A system that is singular or not finite has `ok[i]` false and NaN in `x[i]`, and affects no other.
    """
    solver = _solver(A.__class__, b.__class__)
    shape = A.shape
    sides = b.shape
    if len(shape) != 3 or shape[1] != shape[2] or not shape[1]:
        raise InputError(f"A must be [B,n,n] with n at least 1, not {list(shape)}; a single matrix is A[None]")
    if len(sides) not in (2, 3) or sides[0] != shape[0] or sides[1] != shape[1] or not sides[-1]:
        rows = f"{shape[0]}, {shape[1]}"
        raise InputError(f"b must be [{rows}] or [{rows}, k] with k at least 1, to match A, not {list(sides)}")
    return solver(A, b, _element(A.dtype, b.dtype))


@cache
def _solver(kind: type, other: type) -> Callable[[AnyArray, AnyArray, np.dtype[Any]], tuple[AnyArray, AnyArray]]:
    for library, name, solver in [
        ("numpy", "ndarray", _solve_numpy),
        ("cupy", "ndarray", _solve_cupy),
        ("torch", "Tensor", _solve_torch),
        ("mlx.core", "array", _solve_mlx),
    ]:
        array = getattr(sys.modules.get(library), name, ())  # whoever made the array has imported its library
        if issubclass(kind, array) and issubclass(other, array):
            return solver
    given = " and ".join(f"{each.__module__}.{each.__name__}".removeprefix("builtins.") for each in (kind, other))
    raise InputError(f"A and b must be arrays of one library (NumPy, CuPy, torch or MLX), not {given}")


@cache
def _element(dtype: Any, other: Any) -> np.dtype[Any]:
    name, other_name = (str(each).rpartition(".")[2] for each in (dtype, other))
    if name != other_name or name not in _TYPES:
        raise InputError(f"A and b must have one type among {', '.join(_TYPES)}, not {name} and {other_name}")
    return np.dtype(name)


def _check_devices(device: Any, other: Any) -> None:
    if device != other:
        raise InputError(f"A and b must be on one device, not {device} and {other}")


def _solve_numpy(A: AnyArray, b: AnyArray, element: np.dtype[Any]) -> tuple[AnyArray, AnyArray]:
    x = backends.get("cpu").solve(A, b if b.ndim == 3 else b[:, :, None])
    return x.reshape(b.shape), ~np.isnan(x[:, 0, 0])


def _solve_cupy(A: AnyArray, b: AnyArray, element: np.dtype[Any]) -> tuple[AnyArray, AnyArray]:
    device = A.device
    _check_devices(device, b.device)
    with device:
        return _solve_on("cuda", A, b)


def _solve_torch(A: AnyArray, b: AnyArray, element: np.dtype[Any]) -> tuple[AnyArray, AnyArray]:
    torch = sys.modules["torch"]
    device = A.device
    _check_devices(device, b.device)
    if (A.requires_grad or b.requires_grad) and torch.is_grad_enabled():
        raise InputError("solve has no gradient; detach A and b, or call it under torch.no_grad()")
    if not A.is_cuda:
        x, ok = _solve_numpy(A.numpy(force=True), b.numpy(force=True), element)
        return torch.from_numpy(x).to(device), torch.from_numpy(ok).to(device)
    if device.index != torch.cuda.current_device():
        with torch.cuda.device(device):
            return _solve_torch(A, b, element)

    A = _as_stored(A)
    b = _as_stored(b)
    count, n, *sides = b.shape
    x = torch.empty_like(b)
    ok = torch.empty(count, dtype=torch.bool, device=device)
    if count:
        cuda: Any = backends.get("cuda")
        kernel = cuda.lu_kernel(n, sides[0] if sides else 1, element, device.index)
        work_bytes = kernel.work_bytes(count)
        work = b.new_empty(work_bytes, dtype=torch.uint8) if work_bytes else x
        # The call that Triton makes: torch.cuda.current_stream is far slower, as it builds an object.
        stream = cuda.borrowed_stream(torch._C._cuda_getCurrentRawStream(device.index), device.index)
        kernel(count, A.data_ptr(), b.data_ptr(), x.data_ptr(), ok.data_ptr(), work.data_ptr(), stream=stream)
    return x, ok


def _as_stored(tensor: AnyArray) -> AnyArray:
    """The tensor itself if its memory holds its values in order, and otherwise a copy whose memory does."""
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    return tensor.contiguous()


def _solve_mlx(A: AnyArray, b: AnyArray, element: np.dtype[Any]) -> tuple[AnyArray, AnyArray]:
    if element != np.float64 and _has_metal():
        return _solve_on("metal", A, b)
    mx = sys.modules["mlx.core"]
    x, ok = _solve_numpy(np.asarray(A), np.asarray(b), element)
    return mx.array(x, dtype=A.dtype), mx.array(ok)


@cache
def _has_metal() -> bool:
    try:
        backends.get("metal")
    except InputError:
        return False
    return True


def _solve_on(name: str, A: AnyArray, b: AnyArray) -> tuple[AnyArray, AnyArray]:
    gpu: Any = backends.get(name)
    x, ok = gpu.solve_checked(A, b)
    return x, ok
