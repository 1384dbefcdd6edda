"""Solves a batch of systems with pivoting, each as a dense matrix unless that would be too large."""

import numpy as np

from rlx_mc.backends import Backend, DeviceArray
from rlx_mc.linalg.pattern import Pattern
from rlx_mc.threads import check_cancelled

MAX_DENSE = 256  # unknowns; a library's sparse LU is faster beyond
# A diagonal entry is the pivot if it is this share of its column's largest. Else a supply's long row would often be,
# and would fill the factors.
_DIAGONAL_THRESHOLD = 0.01


def bytes_a_system(pattern: Pattern) -> int:
    return 32 * (pattern.size**2 if pattern.size <= MAX_DENSE else len(pattern.slots))


def solve_batch(backend: Backend, pattern: Pattern, values: DeviceArray, rhs: DeviceArray) -> DeviceArray:
    """Solves `values` [B, entries] for `rhs` [B, n]. A singular system gives NaN."""
    xp = backend.xp
    size = pattern.size
    if size > MAX_DENSE:
        return xp.asarray(_solve_sparse(pattern, backend.to_host(values), backend.to_host(rhs)))
    matrices = xp.zeros((len(values), size * size), values.dtype)
    matrices[:, xp.asarray(pattern.rows * size + pattern.columns)] = values
    return backend.solve(matrices.reshape(-1, size, size), rhs[:, :, None])[:, :, 0]


def _solve_sparse(pattern: Pattern, values: DeviceArray, rhs: DeviceArray) -> DeviceArray:
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    solutions = np.full_like(rhs, np.nan)
    for k, entries in enumerate(values):
        check_cancelled()
        matrix = csc_array((entries, (pattern.rows, pattern.columns)), shape=(pattern.size, pattern.size))
        try:
            factors = splu(matrix, diag_pivot_thresh=_DIAGONAL_THRESHOLD)
        except RuntimeError:  # singular
            continue
        solutions[k] = factors.solve(rhs[k])
    return solutions
