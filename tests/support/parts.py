"""What the tests of parts share: reading curves from a result, and running every form of the kernel."""

import numpy as np

from rlx_mc.backends import Optimisation
from rlx_mc.montecarlo import sizing

SOLVERS = ["sparse", "dense"]
BARELY = {"**.R*": "1e-10%"}  # sends the draws through the kernel, which then must give the nominal values


def curve(result, name):
    """The points of a sweep and the nominal values there, which the draws must share."""
    sweep = next(sweep for sweep in result.sweeps if sweep.name == name)
    assert result.unsolved == 0
    np.testing.assert_allclose(sweep.mean, sweep.nominal, atol=1e-3 * np.abs(sweep.nominal).max() + 1e-12)
    return sweep.points, sweep.nominal


def phasors(run, cards, signals, **options):
    """The frequencies of an AC sweep, then each signal's complex values."""
    result = run(cards, probes=[f"{part}({signal})" for signal in signals for part in ("re", "im")], **options)
    values = [curve(result, f"re({signal})")[1] + 1j * curve(result, f"im({signal})")[1] for signal in signals]
    return result.sweeps[0].points, *values


def assert_forms_agree(run, monkeypatch, cards, rtol=1e-9, **options):
    """Straight code gives the bits of loops over tables, and the dense solver nearly. Returns those draws."""
    dense = run(cards, 12, solver="dense", **options).samples
    force(monkeypatch, Optimisation.UNROLLED)
    want = run(cards, 12, **options).samples
    force(monkeypatch, Optimisation.TWO_VECTORS)
    looped = run(cards, 12, **options)
    assert looped.retried == 0  # a retry would hide a fault of the loops
    for name, values in want.items():
        assert np.isfinite(values).all(), name
        np.testing.assert_array_equal(looped.samples[name], values, err_msg=name)
        np.testing.assert_allclose(dense[name], values, rtol=rtol, atol=1e-12, err_msg=name)
    return want


def force(monkeypatch, optimisation):
    """Every back end compiles the circuit's kernel so."""
    monkeypatch.setattr(sizing.Sizing, "_soonest", lambda _, forms: forms[0]._replace(optimisation=optimisation))
