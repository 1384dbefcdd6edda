"""The figures of the HTML report, as SVG images."""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy.special import ndtr

from rlx_mc.errors import printable
from rlx_mc.netlist.numbers import engineering
from rlx_mc.report.wording import figure, spread
from rlx_mc.study.corners import label
from rlx_mc.study.result import SpecResult, Statistics, Sweep

_COLOURS = ("#2563b0", "#d97706", "#0f8a5f", "#7c3aed", "#64748b", "#be185d")
_LIMIT = "#c62828"
_STYLE: Any = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "rlxmc",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e5e7eb",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


class Plot:
    """One figure. Draw on `axes` inside `drawing`; `uri` is then the picture."""

    def __init__(self, description: str) -> None:
        self.description = description
        self.uri = ""

    @contextmanager
    def drawing(self, width: float = 4.2) -> Iterator[Any]:
        with rc_context(_STYLE):
            sheet = Figure(figsize=(width, 2.7))
            text = io.BytesIO()
            sheet.subplots_adjust(left=0.75 / width, right=1 - 0.25 / width, bottom=0.17, top=0.96)
            yield sheet.add_subplot()
            sheet.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
        self.uri = "data:image/svg+xml;base64," + base64.b64encode(text.getvalue()).decode()


def _scale(axis: Any, name: str, unit: str, most: int = 5) -> None:
    """Ticks in engineering units, with enough digits to tell them apart."""
    low, high = axis.get_view_interval()
    size = max(abs(low), abs(high))
    digits = min(max(math.ceil(math.log10(size / (high - low))) + 3, 3), 10) if high > low else 4
    axis.set_major_locator(MaxNLocator(most))
    axis.set_major_formatter(FuncFormatter(lambda x, _: figure(x if abs(x) > 1e-9 * size else 0.0, digits, unit)))
    axis.set_label_text(printable(f"{name} ({unit})" if unit else name))


def _limits(axes: Any, spec: SpecResult | None) -> None:
    """Draws the spec's limits, except one so far off that it would squeeze the data out of sight."""
    low, high = axes.get_xlim()
    for end in (spec.low, spec.high) if spec else ():
        if low - 3 * (high - low) < end < high + 3 * (high - low):
            axes.axvline(end, color=_LIMIT, linestyle="--", linewidth=1.3)
            axes.update_datalim([(end, axes.get_ylim()[0])], updatey=False)
    axes.autoscale_view()


def _legend(axes: Any, corners: int) -> None:
    if 1 < corners <= len(_COLOURS):
        axes.legend()


def histogram(rows: Sequence[Statistics], spec: SpecResult | None, draws: int) -> Plot:
    """The histogram of one result. `rows` has it at each corner."""
    plot = Plot(f"Histogram of {rows[0].name}")
    bins = min(max(int(draws**0.4), 8), 60)
    with plot.drawing() as axes:
        for row, colour in zip(rows, cycle(_COLOURS)):
            if spread(row) > 0:
                edges = np.linspace(row.min, row.max, bins + 1)
                alpha = 0.8 if len(rows) == 1 else 0.45
                axes.stairs(row.histogram(bins), edges, fill=True, color=colour, alpha=alpha, label=label(row.corner))
        _limits(axes, spec)
        _scale(axes.xaxis, rows[0].name, rows[0].unit)
        _scale(axes.yaxis, "draws", "")
        _legend(axes, len(rows))
    return plot


def normal_quantiles(rows: Sequence[Statistics], spec: SpecResult | None, draws: int) -> Plot:
    """The normal probability plot of one result, on which a normal distribution is a straight line."""
    plot = Plot(f"Normal-quantile plot of {rows[0].name}")
    sigmas = np.linspace(-6.5, 6.5, 131)
    with plot.drawing() as axes:
        for row, colour in zip(rows, cycle(_COLOURS)):
            if spread(row) > 0:
                z = sigmas[ndtr(-abs(sigmas)) * (draws - row.missing) >= 0.5]
                axes.plot(row.mean + row.std * z[[0, -1]], z[[0, -1]], color="#9ca3af", linewidth=0.8)
                axes.plot(row.quantile(ndtr(z)), z, ".", color=colour, markersize=4)
        _limits(axes, spec)
        _scale(axes.xaxis, rows[0].name, rows[0].unit)
        axes.set_ylabel("normal quantile (σ)")
    return plot


def bands(sweeps: Sequence[Sweep]) -> Plot:
    """The plot of one signal at each corner: its nominal curve, a band of 98 % of the draws, and one of all."""
    first = sweeps[0]
    plot = Plot(f"{first.name} over {first.axis}")
    with plot.drawing(width=5.6) as axes:
        for sweep, colour in zip(sweeps, cycle(_COLOURS)):
            axes.fill_between(sweep.points, sweep.min, sweep.max, color=colour, alpha=0.15, linewidth=0)
            axes.fill_between(
                sweep.points, sweep.quantiles[0.01], sweep.quantiles[0.99], color=colour, alpha=0.3, linewidth=0
            )
            marker = "o" if len(sweep.points) < 3 else ""
            axes.plot(sweep.points, sweep.nominal, color=colour, linewidth=1, marker=marker, label=label(sweep.corner))
        _scale(axes.xaxis, first.axis, first.axis_unit, most=6)
        _scale(axes.yaxis, first.name, first.unit, most=6)
        is_wide = first.axis == "frequency" and first.points[-1] > 20 * first.points[0] > 0
        for name, applies in ("x", is_wide), ("y", first.analysis == "noise" and (first.min > 0).all()):
            if applies:
                axes.set(**{f"{name}scale": "log"})
                axis = getattr(axes, f"{name}axis")
                axis.set_major_formatter(FuncFormatter(lambda x, _: engineering(x)))
                axis.set_minor_formatter(FuncFormatter(lambda *_: ""))
        _legend(axes, len(sweeps))
    return plot
