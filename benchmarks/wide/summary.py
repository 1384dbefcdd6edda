"""Rows as text, and the medians and worst cases of each slice beside their targets."""

import math
import statistics
from collections.abc import Iterator

from jobs import ANALYSES, SHAPES

_STEADY_MEDIANS = {"op": 500, "ac": 80, "tran": 15}
_WORST = 5


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    return str(value)


def line(row: dict) -> str:
    shown = {key: value for key, value in row.items() if value and key not in ("case", "analysis")}
    figures = [key if value is True else f"{key}={_text(value)}" for key, value in shown.items()]
    return f"{row['case']:40} {row['analysis']:4} {'  '.join(figures)}"


def _spread(title: str, rows: list[dict], key: str, target: str, sign: int = 1) -> Iterator[str]:
    if ranked := sorted((row for row in rows if key in row), key=lambda row: sign * row[key]):
        median = statistics.median(row[key] for row in ranked)
        yield f"{title}: median {_text(median)} of {len(ranked)}" + f" (target: {target})" * bool(target)
        yield "    worst: " + ", ".join(f"{r['case']} {r['analysis']} {_text(r[key])}" for r in ranked[:_WORST])


def _exponents(rows: list[dict]) -> Iterator[str]:
    for shape in SHAPES:
        sized = sorted((r for r in rows if r["case"].startswith(shape) and "total_s" in r), key=lambda r: r["unknowns"])
        if len(sized) > 1 and (span := math.log(sized[-1]["unknowns"] / sized[0]["unknowns"])):
            keys = [key for key in sized[0] if key.endswith("_s") and min(sized[0][key], sized[-1][key]) > 0]
            powers = [f"{key[:-2]} {math.log(sized[-1][key] / sized[0][key]) / span:.2f}" for key in keys]
            yield f"{shape}: time grows as the unknowns to the power (target: about 1): {', '.join(powers)}"


def summary(name: str, rows: list[dict]) -> Iterator[str]:
    by_analysis = {analysis: [row for row in rows if row["analysis"] == analysis] for analysis in ANALYSES}
    if name == "ngspice":
        for title, some in {"all": rows, **by_analysis}.items():
            slow = [row for row in some if row.get("ngspice_s", 0) > 2]
            yield from _spread(f"cold, {title}, where ngspice takes over 2 s", slow, "cold_ratio", "10, none under 3")
        for analysis, some in by_analysis.items():
            yield from _spread(f"steady, {analysis}", some, "ratio", f"{_STEADY_MEDIANS[analysis]}, none under 5")
    elif name == "peers":
        for peer in ("numpy", "torch"):
            yield from _spread(f"against {peer}", [row for row in rows if row["peer"] == peer], "ratio", "")
    elif name == "growth":
        yield from _exponents(rows)
    yield from _spread("two threads against one", rows, "speed_up", "1.8")
    yield from _spread("auto against the best back end", rows, "slowdown", "2, or a few seconds", sign=-1)
    yield from (f"failed: {row['case']} {row['analysis']}: {row['failure']}" for row in rows if "failure" in row)
