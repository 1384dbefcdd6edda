"""The worst case, on a terminal and as JSON."""

import math
from collections import defaultdict
from itertools import islice

from rich.console import Console

from rlx_mc.errors import listing
from rlx_mc.netlist.numbers import engineering
from rlx_mc.report.json_report import FORMAT, dumps
from rlx_mc.report.layout import BAD, GOOD, HEADING, print_table, say
from rlx_mc.report.wording import figure, heading, solver_errors
from rlx_mc.study.corners import label
from rlx_mc.study.worst import Extremes, WorstCase

CAVEAT = "This is a search, not a proof: the true extremes are at least this far out."
_MAX_PARTS = 12
_MAX_DETAILED = 8
_MAX_DISTRIBUTIONS = 8


def render(found: WorstCase) -> str:
    return dumps({"format": FORMAT, "method": "search", "note": CAVEAT, "passed": found.passed} | found._asdict())


def _print_box(console: Console, found: WorstCase) -> None:
    alike = defaultdict(list)
    for name, distribution, sigmas in found.variables:
        alike[distribution + (f", searched to {sigmas:.3g}σ" if sigmas else "")].append(name)
    for text, names in islice(alike.items(), _MAX_DISTRIBUTIONS):
        say(console, f"  {text}: {listing(names, 4)}")
    if len(alike) > _MAX_DISTRIBUTIONS:
        say(console, f"  and {len(alike) - _MAX_DISTRIBUTIONS} more; a normal ends at its stated limit, or else at 3σ")


def _name(row: Extremes) -> str:
    return f"{row.name} at {label(row.corner)}" if row.corner else row.name


def _print_parts(console: Console, row: Extremes) -> None:
    say(console)
    shown = list(row.min.parts)[:_MAX_PARTS]
    table = [[part, *[figure(end.parts[part], 6) for end in (row.min, row.max)]] for part in shown]
    print_table(console, [_name(row), "for min", "for max"], table)
    if len(row.min.parts) > len(shown):
        say(console, f"and {len(row.min.parts) - len(shown):,} that matter less; --json has them all")
    for word, end in ("min", row.min), ("max", row.max):
        if end.inside:
            say(console, f"the {word} has {listing(end.inside)} between the limits")


def _print_gaps(console: Console, found: WorstCase) -> None:
    gaps = [row for row in found.results if row.missing]
    for row in gaps[:_MAX_DETAILED]:
        example = listing(f"{part}={engineering(value, 6)}" for part, value in row.missing_at.items())
        where = f"{row.missing:,} of the points{f', such as {example}' if example else ''}"
        say(console, f"{_name(row)} has no value at {'any point' if math.isnan(row.min.value) else where}", BAD)
    if len(gaps) > _MAX_DETAILED:
        say(console, f"so do {len(gaps) - _MAX_DETAILED:,} more; --json has them all", BAD)


def print_worst(console: Console, found: WorstCase) -> None:
    say(console, heading(found.title, found.netlist), HEADING)
    say(console, f"worst case of {found.points:,} points within the tolerances")
    _print_box(console, found)
    varying = [row for row in found.results if row.max.value - row.min.value > 1e-13 * abs(row.max.value)]
    for row in varying[:_MAX_DETAILED]:
        _print_parts(console, row)
    if len(varying) > _MAX_DETAILED:
        say(console, f"\n--json has the part values of {len(varying) - _MAX_DETAILED:,} more results; or use --probe")
    say(console)
    table = [
        [_name(row), row.unit, *[figure(x, 7, row.unit) for x in (row.nominal, row.min.value, row.max.value)]]
        for row in found.results
    ]
    print_table(console, ["result", "unit", "nominal", "min", "max"], table)
    if errors := solver_errors(found.results):
        say(console, f"solver error: {errors}")
    _print_gaps(console, found)
    say(console, f"\n{CAVEAT}")
    for spec in found.specs:
        ends = [engineering(end, 6) if math.isfinite(end) else "" for end in (spec.low, spec.high)]
        subject = f"{spec.name}={'..'.join(ends)}" if any(ends) else spec.name
        verdict = f"PASS: every point meets {subject}" if spec.met else f"FAIL: the worst case misses {subject}"
        say(console, verdict, GOOD if spec.met else BAD)
    if found.unsolved:
        say(console, f"FAIL: {found.unsolved:,} points stayed unsolved", BAD)
