"""Compares whole results."""

import json

from rlx_mc.report import json_report


def figures(result):
    """All that a run found, with every bit of every number, and nothing about how it was run."""
    report = json.loads(json_report.render(result))
    how = ("backend", "timing", "settings", "partial", "passed", "sensitivities")
    histograms = [row.histogram(50).tolist() for row in result.results if row.std > 0]
    return {key: value for key, value in report.items() if key not in how} | {"histograms": histograms}
