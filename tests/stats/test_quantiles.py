"""Quantiles and histograms, from samples and from bins."""

import numpy as np
import pytest

from rlx_mc import InputError
from rlx_mc.montecarlo import scheduler

LEVELS = [0, 1e-5, 1e-4, 0.001, 0.01, 0.3, 0.5, 0.7, 0.99, 0.999, 0.9999, 0.99999, 1]


@pytest.fixture
def binned(monkeypatch):
    monkeypatch.setattr(scheduler, "SAMPLE_BUDGET", 0)


@pytest.fixture(params=[0, scheduler.SAMPLE_BUDGET], ids=["binned", "exact"])
def uniform(request, run, monkeypatch):
    monkeypatch.setattr(scheduler, "SAMPLE_BUDGET", request.param)
    return run("V1 a 0 {0.5+flat(0.5)}\nC1 a floating 1n", 20_000)


def test_levels_of_any_type(uniform):
    quantile = uniform["v(a)"].quantile
    for levels in [0.1, 0.9], (0.1, 0.9), np.array([0.1, 0.9]), ["10%", "90%"], iter([0.1, 0.9]):
        assert quantile(levels) == pytest.approx([0.1, 0.9], abs=0.01)
    assert type(quantile(0.5)) is float
    assert quantile([[0, 1]]).tolist() == [[uniform["v(a)"].min, uniform["v(a)"].max]]
    assert quantile([]).shape == (0,)
    for wrong in 99, -0.1, [0.5, None], float("nan"):
        with pytest.raises(InputError):
            quantile(wrong)


def test_bins_of_any_type(uniform):
    for bins in 4, 4.0, np.int64(4):
        assert uniform["v(a)"].histogram(bins) == pytest.approx([5000] * 4, rel=0.05)
    for wrong in 0, 2.5, [0, 0.5, 1]:
        with pytest.raises(InputError):
            uniform["v(a)"].histogram(wrong)


def test_an_undefined_result_has_no_quantiles(uniform):
    assert np.isnan(uniform["v(floating)"].quantile([0.1, 0.9])).all()
    assert not uniform["v(floating)"].histogram(3).any()


@pytest.mark.parametrize("share", [2e-4, 4e-3, 0.1])
@pytest.mark.usefixtures("binned")
def test_a_result_that_is_mostly_one_value(run, backend, share):
    cards = f"V1 a 0 {{flat(1) > {1 - 2 * share} ? 5 : 0}}\nV2 b 0 {{flat(1) > {1 - 2 * share} ? -1 : 3.3}}"
    result = run(cards, 300_000, backend=backend.name)
    assert result["v(a)"].quantile([0.01, 0.5, 1 - 2 * share]).tolist() == [0, 0, 0]
    assert result["v(b)"].quantile([2 * share, 0.5, 0.99]).tolist() == [3.3, 3.3, 3.3]
    assert result["v(a)"].quantile(1 - share / 2) == pytest.approx(5, abs=5 / 128)
    assert result["v(b)"].quantile(share / 2) == pytest.approx(-1, abs=4.3 / 128)


@pytest.mark.parametrize(
    "value",
    [
        "flat(1) > 0.999 ? exp(gauss(3)) : 0",
        "abs(flat(1)) > 0.998 ? gauss(5) : gauss(1n)",
        "flat(1) > 0.9 ? 5 + gauss(1m) : gauss(1p)",
        "exp(gauss(6))",
    ],
)
@pytest.mark.usefixtures("binned")
def test_the_stated_bound_holds_however_far_the_tail(run, backend, value):
    result = run(f"V1 a 0 {{{value}}}", 300_000, backend=backend.name, threads=2)
    assert not result.exact_quantiles
    samples = result.samples["v(a)"]
    low, median, high = np.quantile(samples, [0.16, 0.5, 0.84])
    for level, found in zip(LEVELS, result["v(a)"].quantile(LEVELS), strict=True):
        below, above = (np.quantile(samples, level, method=side) for side in ("lower", "higher"))
        slack = (max(abs(below - median), abs(above - median)) + high - low) / 127
        assert below - slack <= found <= above + slack
    assert result["v(a)"].histogram(5).sum() == pytest.approx(300_000)
