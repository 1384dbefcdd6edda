"""Circuits whose matrix is singular: refused with their parts named, or solved as far as they are defined."""

import math

import numpy as np
import pytest
from parts import SOLVERS, curve, phasors

from rlx_mc import InputError

DIVIDER = "V1 in 0 2\nR1 in out {unif(1k,1e-12)}\nR2 out 0 1k\n"


@pytest.mark.parametrize(
    ("cards", "words"),
    [
        ("V2 in 0 2", "no resistance: v1, v2"),
        ("V2 in a 1\nV3 a 0 1", "no resistance: v2, v1, v3"),
        ("V2 a a 1\nR3 a 0 1", "no resistance: v2"),
        ("E1 in 0 out 0 2", "no resistance: v1, e1"),
        ("B1 in 0 v=v(out)**2", "no resistance: v1, b1"),
        ("L1 in 0 1m", "no resistance: v1, l1"),
        ("R3 in 0 0", "no resistance: v1, r3"),
        ("I1 0 a 1m\nI2 a 0 2m", "node a has no DC path for the current of i1, i2"),
        ("I1 0 a 1m\nR3 a b 1k\nC1 b out 1u", "nodes a, b have no DC path for the current of i1"),
        ("E1 a 0 a 0 1\nR3 a 0 1", "singular.*nothing decides"),
        ("R3 a 0 1k\nR4 a 0 -1k\nI1 0 a 1", "singular.*nothing decides node a"),
    ],
)
def test_refusals(run, cards, words):
    with pytest.raises(InputError, match=rf"circuit.cir:\d+: .*{words}"):
        run(DIVIDER + cards)


def test_a_circuit_needs_a_ground(run):
    with pytest.raises(InputError, match="no part is connected to ground"):
        run("V1 a b 1\nR1 a b 1")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("cards", "undefined"),
    [
        ("C1 out a 1u\nC2 a 0 1u", "a"),
        ("C1 out a C={1u*(1+v(out))}", "a"),
        ("C1 out a 1u\nE1 b 0 a 0 2\nB1 c 0 v=v(b)*v(out)", "abc"),
        ("V2 a b 1\nR3 a b 1k", "ab"),
        ("I1 0 a 1m\nI2 a 0 1m", "a"),
        ("L1 a b 1m\nR3 a b 1\nL2 out c 1m\nK1 L1 L2 1", "ab"),
    ],
)
def test_floating_nodes_are_undefined_and_the_rest_is_right(run, solver, cards, undefined):
    result = run(DIVIDER + cards, solver=solver)
    assert any("no DC path to ground" in warning for warning in result.warnings)
    assert {name for name in result if math.isnan(result[name].mean)} == {f"v({node})" for node in undefined}
    assert result["v(out)"].mean == pytest.approx(1)
    assert result.unsolved == 0


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("pair", ["La out a 1m\nLb out a 3m", "Ra out a 0\nRb out a 0"])
def test_parallel_shorts_leave_only_their_own_currents_undefined(run, solver, pair):
    short = f"i({pair[:2].lower()})"
    result = run(f"{DIVIDER}{pair}\nR3 a 0 500", solver=solver, probes=["v(a)", "i(r3)", short])
    assert any("the current around the loop" in warning for warning in result.warnings)
    assert (result["v(a)"].mean, result["i(r3)"].mean) == pytest.approx((0.5, 1e-3))
    assert math.isnan(result[short].mean)


def test_what_is_undefined_at_dc_is_defined_in_ac_and_in_time(run):
    cards = "V1 in 0 sin(0 1 1k) ac 1\nC1 in a 1u\nC2 a 0 3u\nR1 in b 1\nL1 b 0 1m\nL2 b 0 3m\n"
    _, divided, first, second = phasors(run, cards + ".ac dec 1 1 1k", ["v(a)", "i(l1)", "i(l2)"])
    np.testing.assert_allclose(divided, 0.25)
    np.testing.assert_allclose(first, 3 * second)
    t, got = curve(run(cards + ".tran 50u 1m"), "v(a)")
    np.testing.assert_allclose(got, np.sin(2e3 * np.pi * t) / 4, atol=1e-3)


def test_a_loop_with_a_source_that_gives_way_is_sound(run):
    result = run("V1 a 0 1\nH1 a 0 V1 2\nV2 a 0 3 Rser=1", probes=["i(v1)", "i(v2)"])
    assert (result["i(v1)"].mean, result["i(v2)"].mean) == pytest.approx((0.5, -2))
