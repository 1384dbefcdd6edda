"""A circuit leaves an unstable operating point, whatever the step of .tran, and a stable one stays exactly at rest."""

import numpy as np
import pytest
from parts import SOLVERS

from rlx_mc import InputError

# Three equal lags oscillate from a loop gain of 8 on.
LOOP = """
    Vin in 0 1
    B1 a 0 v=12*tanh({gain}*(v(in)-v(out))/12)
    R1 a b 1k
    C1 b 0 1n
    E2 c 0 b 0 1
    R2 c d 1k
    C2 d 0 1n
    E3 e 0 d 0 1
    R3 e out 1k
    C3 out 0 1n
"""


@pytest.mark.parametrize("card", [".tran 0.2u 1m", ".tran 100u 1m", ".tran 1m", ".tran 10u 1m\n.options method=gear"])
def test_an_unstable_loop_oscillates(run, backend, card):
    result = run(LOOP.format(gain=100) + f"{card}\n.meas tran ripple pp v(out) from=0.9m", backend=backend.name)
    assert result["ripple"].mean == pytest.approx(3.894, rel=2e-3)


def test_an_oscillation_that_is_too_fast_to_follow_is_refused_at_once(run):
    cards = LOOP.format(gain=100) + ".tran 1 100\n.meas tran ripple pp v(out)"
    with pytest.raises(InputError, match=r": 1\d\d,\d+ solves took it only to .* is unstable.* nudge=0"):
        run(cards)
    assert run(cards + "\n.options nudge=0")["ripple"].max < 1e-6


def test_only_the_unstable_draws_oscillate(run):
    cards = ".param drawn={unif(7.5,0.2)} g={drawn}\nVg g 0 {g}" + LOOP.format(gain="g") + ".tran 100u 2m"
    samples = run(cards + "\n.meas tran ripple pp v(out) from=1.9m", 48).samples
    gain = samples["v(g)"] * (1 - (samples["v(a)"] / 12) ** 2)
    assert (gain > 8.2).sum() > 5
    assert (samples["ripple"][gain > 8.2] > 0.3).all() and (samples["ripple"][gain < 7.95] < 1e-9).all()


def test_a_loop_that_drifts_into_instability(run):
    cards = "Vg g 0 pwl(0 1 2m 1 10m 20)" + LOOP.format(gain="v(g)").replace("Vin in 0 1", "Vin in 0 0")
    result = run(cards + ".tran 100u 10m\n.meas tran early pp v(out) to=4m\n.meas tran late pp v(out) from=9m")
    assert result["early"].max == 0 and result["late"].min > 3


def test_an_oscillator_that_is_enabled_for_a_moment(run):
    cards = """
        Ve enable 0 pulse(0 1 4.1m 1u 1u 1.2m)
        L1 a 0 100u
        C1 a 0 10n
        R1 a 0 10k
        B1 0 a i=v(enable)*5m*tanh(v(a))
        .tran 1u 10m
        .meas tran top max v(a)
    """
    assert run(cards, 2)["top"].mean == pytest.approx(4 / np.pi * 50, rel=2e-2)


def test_a_mode_far_below_the_tolerance_still_grows(run):
    cards = "L1 a 0 1m\nC1 a 0 1n ic=1u\nG1 0 a a 0 2u\n.tran 10m uic\n.meas tran top max v(a)"
    assert run(cards, 2)["top"].mean == pytest.approx(1e-6 * np.exp(10), rel=1e-2)


@pytest.mark.parametrize("push", [-5e-7, 5e-7])
def test_the_users_own_push_wins_over_the_nudge(run, push):
    cards = f"C1 a 0 1n\nG1 0 a a 0 1m\n.ic v(a)={push}\n.tran 1u 10u\n.meas tran late find v(a) at=10u"
    assert run(cards)["late"].mean == pytest.approx(push * np.exp(10), rel=5e-3)


def test_a_tank_that_barely_gains_energy(run):
    """Van der Pol's oscillator, growing by 0.3 % a cycle."""
    cards = "L1 a 0 1u\nC1 a 0 1u\nB1 a 0 i=-1m*(v(a)-v(a)*v(a)*v(a)/3)\n.tran 1m 50m\n.meas tran top max v(a) from=49m"
    assert run(cards, 2)["top"].mean == pytest.approx(2, rel=5e-3)


def test_a_loop_through_a_delay_line_oscillates(run):
    cards = "B1 a 0 v=-tanh(3*v(b))\nT1 a 0 b 0 z0=50 td=1u\nR1 b 0 50\n.tran 0.1u 100u"
    assert run(cards + "\n.meas tran top max v(b) from=90u")["top"].mean == pytest.approx(0.9949, rel=1e-3)


def test_draws_oscillate_through_a_delay_exactly_if_their_loop_gain_is_over_one(run):
    cards = "B1 a 0 i=1m*delay(tanh(v(b)),1u)\nRa a 0 950\nE1 c 0 a 0 1\nR1 c b 1\nC1 b 0 10n\n.tran 2m"
    result = run(cards + "\n.meas tran top max v(b) from=1.9m", 24, tolerances={"Ra": "12%"})
    gain = result.part_values["ra"] / 1000
    top = result.samples["top"]
    assert (gain > 1.015).any() and (top[gain > 1.015] > 0.1).all() and (top[gain < 1] < 1e-6).all()


CMOS = """
    Vdd vdd 0 3.3
    .subckt inverter in out vdd
    Mp out in vdd vdd p w=2u l=1u
    Mn out in 0 0 n w=2u l=1u
    C1 out 0 10f
    .ends
    .model n nmos vto=0.7 kp=100u lambda=0.05
    .model p pmos vto=-0.7 kp=100u lambda=0.05
"""


def test_a_ring_of_inverters_starts(run):
    ring = "X1 a b vdd inverter\nX2 b c vdd inverter\nX3 c a vdd inverter\n"
    result = run(CMOS + ring + ".tran 1n 50n\n.meas tran swing pp v(a) from=45n")
    assert result["v(a)"].mean == pytest.approx(1.65) and result["swing"].min > 2.5


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_balanced_latch_falls_to_one_side(run, solver):
    latch = "X1 a b vdd inverter\nX2 b a vdd inverter\n.nodeset v(a)=1.65 v(b)=1.65\n"
    result = run(CMOS + latch + ".tran 1u 1m\n.meas tran apart find abs(v(a,b)) at=0.1m", solver=solver)
    assert result["v(a)"].mean == pytest.approx(1.65) and result["apart"].mean == pytest.approx(3.3)


@pytest.mark.parametrize(
    "cards",
    [
        LOOP.format(gain=7.9),
        "V1 in 0 1\nE1 a 0 in 0 2\nL1 a out 1n\nC1 out 0 1p",
        "V1 in 0 1u\nR1 in a 1k\nC1 a 0 1n\nE1 b 0 a 0 1e6\nR2 b out 1k\nC2 out 0 1u",
    ],
    ids=["near the limit", "lossless", "high gain"],
)
def test_a_stable_circuit_is_not_disturbed(run, cards):
    result = run(cards + "\n.tran 10u 10m\n.meas tran ripple pp v(out)")
    assert result["ripple"].max < 1e-9 and result.transients[0].steps < 200


def test_a_double_resonance_swells_before_it_decays_and_is_nudged_by_microvolts(run):
    cards = "V1 in 0 1\nE1 out 0 laplace {v(in)}={1/((1+s/1e8+s*s/1e12)**2)}\nR1 out 0 1\n.tran 10u 10m"
    assert run(cards + "\n.meas tran ripple pp v(out)")["ripple"].max < 1e-5
