"""The batched dense LU, by LAPACK's own test, on each back end; and `rlx_mc.solve` on each library's arrays.

On a GPU each size and type is a kernel to compile, so run this file with `-n`.
"""

import numpy as np
import pytest

import rlx_mc
from rlx_mc.backends import lu

TYPES = [np.float32, np.float64, np.complex64, np.complex128]
MOST_RATIO = 30
H100_SHARED_BYTES = 227 * 1024


def normal(random, dtype, *shape):
    real = np.finfo(dtype).dtype
    if real == dtype:
        return random.standard_normal(shape, real)
    return random.standard_normal((*shape, 2), real).view(dtype)[..., 0]


def ill_conditioned(random, A):
    """Singular values that fall evenly from 1 to 10 ε."""
    n = A.shape[1]
    left, right = np.linalg.qr(normal(random, A.dtype, 2, n, n)).Q
    one = left * np.geomspace(1, 10 * np.finfo(A.dtype).eps, n) @ right
    return np.array([random.permutation(one) for _ in A], A.dtype)


def badly_scaled(random, A):
    """Rows and columns in units far apart, and whole matrices near each end of the range."""
    count, n, _ = A.shape
    reach = np.finfo(A.dtype).maxexp
    rows, columns = 2.0 ** random.integers(-reach // 8, reach // 8, (2, count, n))
    scales = rows[:, :, None] * columns[:, None]
    scales[0] = 2.0 ** (reach * 3 // 4)
    scales[1] = 2.0 ** (-reach * 3 // 4)
    return (A * scales).astype(A.dtype)


def permuted(random, A):
    """One large entry in each row and column, among zeros or tiny numbers: any other pivot is ruinous."""
    noise = np.arange(len(A))[:, None, None] % 2 * np.finfo(A.dtype).eps
    return (np.array([random.permutation(np.eye(A.shape[1])) for _ in A]) + noise * A).astype(A.dtype)


def spoil(random, A, b):
    """Makes systems 0 to 6 singular or not finite, each in its own way."""
    i, j = random.integers(A.shape[1], size=2)
    A[0] = 0
    A[1, i] = 0
    A[2, :, j] = 0
    A[3, i, j] = np.nan
    A[4, i, j] = np.inf
    b[5, i, -1] = np.nan
    b[6, j, 0] = -np.inf


def residual_ratios(A, x, b):
    """LAPACK's xGET02: ‖b - Ax‖ / (‖A‖ ‖x‖ ε) in the 1-norm, with ε the unit roundoff, for each right-hand side."""
    roundoff = np.finfo(A.dtype).eps / 2
    wide = np.promote_types(A.dtype, np.float64)
    A = A.astype(wide)
    x = x.astype(wide)
    return abs(b - A @ x).sum(1) / abs(A).sum(1).max(1)[:, None] / abs(x).sum(1) / roundoff


@pytest.fixture
def solve(backend):
    """`rlx_mc.solve` on the back end's own arrays, from and to NumPy's."""

    def solve(A, b):
        move = backend.xp.asarray
        given = move(A.copy()), move(b.copy())
        results = rlx_mc.solve(*given)
        assert all(type(result) is type(given[0]) for result in results)
        to_host = backend.to_host
        x, ok, A_after, b_after = map(to_host, (*results, *given))
        assert (x.shape, x.dtype, ok.shape, ok.dtype) == (b.shape, b.dtype, (len(b),), bool)
        assert A_after.tobytes() == A.tobytes()
        assert b_after.tobytes() == b.tobytes()
        return x, ok

    return solve


def check_every_kind(solve, n, sides, dtype, record_property):
    random = np.random.default_rng([n, sides])
    A = normal(random, dtype, 5, 7, n, n)
    b = normal(random, dtype, 5, 7, n, sides)
    for kind, make in enumerate([ill_conditioned, badly_scaled, permuted], 1):
        A[kind] = make(random, A[kind])
    spoil(random, A[4], b[4])
    order = random.permutation(35)  # so that failures share warps with sound systems
    A = A.reshape(35, n, n)[order]
    b = b.reshape(35, n, sides)[order]
    sound = order < 28

    x, ok = solve(A, b)
    np.testing.assert_array_equal(ok, sound)
    assert np.isnan(x[~sound]).all()
    worst = residual_ratios(A[sound], x[sound], b[sound]).max()
    record_property("ratio", float(worst))
    assert worst < MOST_RATIO
    for count in (0, 1, 7):  # and a system's bits do not depend on its neighbours
        np.testing.assert_array_equal(solve(A[sound][:count], b[sound][:count])[0], x[sound][:count])


def boundary_sizes(dtype):
    """The sizes on both sides of each change in the kernel's team, and of a warp's width."""
    layouts = {n: lu.layout(n, 1, np.dtype(dtype), H100_SHARED_BYTES) for n in range(1, 226)}
    changes = [n for n in layouts if n > 1 and layouts[n].team != layouts[n - 1].team]
    return sorted({1, 2, 3, 31, 32, 33, 64, 65, *changes, *[n - 1 for n in changes]})


@pytest.mark.parametrize(("dtype", "n"), [(dtype, n) for dtype in TYPES for n in boundary_sizes(dtype)])
def test_residuals_are_small_and_failures_are_reported(backend, solve, n, dtype, record_property):
    if n not in (1, 2, 33) and not backend.is_gpu:
        pytest.skip("LAPACK has no boundary at this size")
    check_every_kind(solve, n, 1, dtype, record_property)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("n", "sides"), [(1, 2), (3, 40), (10, 3), (32, 32), (47, 5), (90, 2), (5, 700), (160, 1), (230, 2)]
)
def test_several_sides_and_sizes_beyond_the_registers(solve, n, sides, dtype, record_property):
    check_every_kind(solve, n, sides, dtype, record_property)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [1, 3, 10, 17, 33, 64, 90, 130])
def test_a_large_batch(backend, solve, n, dtype):
    if n > 10 and not backend.is_gpu:
        pytest.skip("LAPACK takes the systems one by one, and would take long")
    count = 100_003
    period = 101
    random = np.random.default_rng(n)
    A = normal(random, dtype, period, n, n)
    b = normal(random, dtype, period, n, 1)
    spoil(random, A, b)
    x, ok = solve(A, b)
    assert ok.tolist() == [False] * 7 + [True] * (period - 7)
    assert residual_ratios(A[ok], x[ok], b[ok]).max() < MOST_RATIO
    if backend.name != "cuda":
        count = min(count, 2**28 // A[0].nbytes)
    elif count * A[0].nbytes > backend.xp.cuda.Device().mem_info[0] / 2:
        pytest.skip("the batch does not fit on this card")
    copies = np.arange(count) % period
    if backend.name == "cuda":  # gigabytes, so repeated where they are needed
        results = rlx_mc.solve(backend.xp.asarray(A)[copies], backend.xp.asarray(b)[copies])
        many_x, many_ok = map(backend.to_host, results)
        backend.xp.get_default_memory_pool().free_all_blocks()
    else:
        many_x, many_ok = solve(A[copies], b[copies])
    np.testing.assert_array_equal(many_ok, ok[copies])
    np.testing.assert_array_equal(many_x, x[copies])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [2, 9, 33, 70])
def test_a_singular_matrix_that_rounding_hides_still_has_a_small_residual(solve, n, dtype):
    random = np.random.default_rng(n)
    A = normal(random, dtype, 50, n, n)
    b = normal(random, dtype, 50, n, 1)
    A[:, -1] = A[:, 0] / 3
    x, ok = solve(A, b)
    assert np.isnan(x[~ok]).all()
    assert ok.any()
    assert residual_ratios(A[ok], x[ok], b[ok]).max() < MOST_RATIO


def test_a_solution_that_overflows_fails(solve):
    A = np.float32([1e-30, 1e-3])[:, None, None] * np.eye(3, dtype=np.float32)
    x, ok = solve(A, np.full((2, 3), 1e30, np.float32))
    assert ok.tolist() == [False, True]
    np.testing.assert_allclose(x, [[np.nan] * 3, [1e33] * 3], rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_every_plan_fits_a_metal_threadgroup(dtype):
    for n in range(1, 260):
        for sides in (1, 2, 17):
            plan = lu.layout(n, sides, np.dtype(dtype), lu.METAL_SHARED_BYTES)
            assert plan.shared_bytes <= lu.METAL_SHARED_BYTES
            assert plan.threads in range(lu.WARP, 1025, lu.WARP)
            assert plan.team or n + sides > 72


def test_a_system_too_large_to_index_is_refused():
    with pytest.raises(rlx_mc.InputError, match="too large"):
        lu.layout(2**15, 1, np.dtype(np.float32), lu.METAL_SHARED_BYTES)


@pytest.mark.parametrize(
    ("A", "b", "complaint"),
    [
        (np.eye(3), np.ones(3), r"A must be \[B,n,n\]"),
        (np.ones((2, 3, 4)), np.ones((2, 3)), r"A must be \[B,n,n\]"),
        (np.ones((2, 0, 0)), np.ones((2, 0)), "n at least 1"),
        (np.ones((2, 3, 3)), np.ones(3), r"b must be \[2, 3\]"),
        (np.ones((2, 3, 3)), np.ones((1, 3)), r"b must be \[2, 3\]"),
        (np.ones((2, 3, 3)), np.ones((2, 4, 1)), r"b must be \[2, 3\]"),
        (np.ones((2, 3, 3)), np.ones((2, 3, 0)), "k at least 1"),
        (np.ones((2, 3, 3)), np.ones((2, 3), np.float32), "not float64 and float32"),
        (np.ones((2, 3, 3), int), np.ones((2, 3), int), "not int64 and int64"),
        (np.ones((1, 1, 1)), [[1.0]], "not numpy.ndarray and list"),
    ],
)
def test_bad_arguments_are_explained(A, b, complaint):
    with pytest.raises(rlx_mc.InputError, match=complaint):
        rlx_mc.solve(A, b)


@pytest.fixture
def torch_on_gpu():
    pytest.importorskip("cupy")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("there is no NVIDIA GPU")
    return torch


@pytest.fixture(params=["numpy", "cupy", "torch", "torch on cuda", "mlx.core"])
def library(request):
    """How to make one library's array from NumPy's, and the way back."""
    if request.param in ("cupy", "torch on cuda"):
        request.getfixturevalue("torch_on_gpu")
    module = pytest.importorskip(request.param.split()[0])
    if module.__name__ == "torch":
        device = "cpu" if request.param == "torch" else "cuda"
        return lambda a: module.tensor(a, device=device), lambda a: a.numpy(force=True)
    return module.array, getattr(module, "asnumpy", np.asarray)


@pytest.mark.parametrize(("n", "sides"), [(6, ()), (6, (3,)), (230, ())])
def test_each_library_gets_its_own_arrays_back_even_from_views(library, n, sides):
    move, to_host = library
    random = np.random.default_rng(0)
    A = move(normal(random, np.complex64, 5, n, n))
    b = move(normal(random, np.complex64, 10, n, *sides))
    for matrices, rhs in [(A, b[5:]), (A.swapaxes(1, 2), b[::2]), (A.conj(), b[:5].conj())]:
        x, ok = rlx_mc.solve(matrices, rhs)
        assert type(x) is type(ok) is type(A)
        assert (x.shape, x.dtype) == (rhs.shape, rhs.dtype)
        assert to_host(ok).tolist() == [True] * 5
        ratios = residual_ratios(to_host(matrices), *(to_host(a).reshape(5, n, -1) for a in (x, rhs)))
        assert ratios.max() < MOST_RATIO
    assert tuple(rlx_mc.solve(A[:0], b[:0])[0].shape) == (0, n, *sides)


def test_a_gradient_is_not_dropped_silently():
    torch = pytest.importorskip("torch")
    A = torch.eye(2)[None].requires_grad_()
    b = torch.ones(1, 2)
    with pytest.raises(rlx_mc.InputError, match="no gradient"):
        rlx_mc.solve(A, b)
    with torch.no_grad():
        assert rlx_mc.solve(A, b)[0].tolist() == [[1, 1]]


def test_arrays_on_two_devices_are_refused(torch_on_gpu):
    with pytest.raises(rlx_mc.InputError, match="one device, not cuda:0 and cpu"):
        rlx_mc.solve(torch_on_gpu.ones(1, 1, 1, device="cuda:0"), torch_on_gpu.ones(1, 1))


def test_only_the_results_are_allocated(torch_on_gpu):
    torch = torch_on_gpu
    A = torch.randn(4096, 32, 32, device="cuda")
    b = torch.randn(4096, 32, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    x, ok = rlx_mc.solve(A, b)
    assert torch.cuda.max_memory_allocated() - before == x.nbytes + ok.nbytes


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_the_solve_waits_its_turn_on_the_current_stream(torch_on_gpu, name):
    torch = torch_on_gpu
    cupy = pytest.importorskip("cupy")
    A = torch.eye(4, device="cuda")[None].contiguous()
    b = torch.ones(1, 4, device="cuda")
    given = (A, b) if name == "torch" else (cupy.asarray(A), cupy.asarray(b))
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    for_cupy = cupy.cuda.Stream.from_external(stream) if name == "cupy" else cupy.cuda.Stream.null
    with torch.cuda.stream(stream), for_cupy:
        for value in (2, 3):  # the first round compiles and allocates, which may wait for the device
            torch.cuda._sleep(10**8)
            b.fill_(value)
            x, _ = rlx_mc.solve(*given)
            torch.cuda.synchronize()
            assert x.tolist() == [[value] * 4]
            del x, _
