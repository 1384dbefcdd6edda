"""Subroutines, branches with derivatives, and arithmetic on columns."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from programs import launch, piecewise, piecewise_at, traced

from rlx_mc.backends import Optimisation
from rlx_mc.jit import Array, Rows, any_lane, column, subroutine
from rlx_mc.jit import functions as f
from rlx_mc.jit.functions import where
from rlx_mc.jit.ir import walk

X = np.concatenate([np.linspace(-2, -1, 32), np.linspace(1, 2, 32), np.linspace(-2, 2, 40)])  # uniform tiles, and mixed
FORMS = Optimisation.DEFAULT, Optimisation.MINIMAL, Optimisation.UNROLLED, Optimisation.TWO_VECTORS


@pytest.mark.parametrize("optimisation", FORMS)
def test_derivatives_pass_through_subroutines_and_branches(backend, optimisation):
    value, slope = launch(backend, piecewise_at, X, optimisation=optimisation)
    v = 2 * X
    np.testing.assert_allclose(value, 6 * np.where(v > 0, v * v + 1, np.exp(v)), rtol=1e-14)
    np.testing.assert_allclose(slope, 12 * np.where(v > 0, 2 * v, np.exp(v)), rtol=1e-14)
    np.testing.assert_array_equal([value, slope], launch(backend, piecewise_at, X))


def test_subroutine_of_plain_numbers_is_plain_python():
    assert piecewise(SimpleNamespace(gain=2.0), 3.0)[0] == 20.0


def test_subroutine_is_traced_once_for_each_set_of_constants(backend):
    seen = []

    @subroutine
    def scaled(x, *, factor):
        seen.append(factor)
        return {"product": x * factor, "same": x, "large": x > 1, "constant": 7.0}

    def program(x):
        results = [scaled(x + k, factor=factor) for k, factor in enumerate([2.0, 2.0, 3.0])]
        last = results[-1]
        return [*[r["product"] for r in results], last["same"], where(last["large"], last["constant"], 0.0)]

    got = launch(backend, program, X)
    launch(backend, program, X)
    assert seen == [2.0, 3.0]
    np.testing.assert_array_equal(got, [2 * X, 2 * (X + 1), 3 * (X + 2), X + 2, np.where(X + 2 > 1, 7.0, 0.0)])


def test_unused_results_of_a_subroutine_are_not_computed():
    @subroutine
    def both(x, y):
        return x * x, f.exp(y)

    (function,) = traced(lambda x, y: both(x, y)[0], 2)[0].functions
    assert [x.op for x in walk(function.body)] == ["mul"]
    assert len(function.parameters) == 1
    assert not traced(lambda x, y: (both(x, y), x)[1], 2)[0].functions


def test_program_with_a_subroutine_can_be_sent_to_a_worker():
    program = traced(piecewise_at, 1)[0]
    assert pickle.loads(pickle.dumps(program)).functions[0].size == program.functions[0].size


def test_any_lane_holds_wherever_its_condition_does_and_nowhere_in_a_tile_without_it(backend):
    x = np.zeros(96)
    x[[5, 40]] = 1.0
    got = launch(backend, lambda x: where(any_lane(x > 0), 1.0, 0.0), x)
    assert got[[4, 5, 40, 41]].all()
    assert not got[64:].any()


def test_arithmetic_on_columns_is_done_while_tracing(backend):
    widths = [1.0, 4.0, 9.0]

    def program(x):
        out = Array(3)
        for row in Rows(3):
            width = column(widths, row)
            assert f.sqrt(width) > 0.5  # alike in all rows, so a plain bool
            out[row] = where(width > 2, x * f.exp(-f.sqrt(width)), x)
        return [out[k] for k in range(3)]

    assert not {"sqrt", "pow2"} & {x.op for x in walk(traced(program, 1)[0].body)}
    np.testing.assert_allclose(launch(backend, program, X), [X, X * np.exp(-2), X * np.exp(-3)], rtol=1e-15)
