"""Xyce's .sampling card, where it lists what varies instead of leaving that to expressions."""

import math

import numpy as np

from rlx_mc.errors import InputError
from rlx_mc.jit.normal import normal_quantile
from rlx_mc.netlist.expressions.terms import DEFAULT_SIGMAS, Term, Variable, call
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.numbers import engineering
from rlx_mc.netlist.scope import dotted

_WORDS = ("param", "type", "useexpr")
_NUMBERS = ("means", "std_deviations", "lower_bounds", "upper_bounds", "alpha", "beta")


def read_sampling(fields: Fields) -> None:
    words: dict[str, list[str]] = {key: [] for key in _WORDS}
    numbers: dict[str, list[float]] = {key: [] for key in _NUMBERS}
    while fields.rest:
        if (key := fields.word()) not in (*_WORDS, *_NUMBERS):
            raise InputError(f"{key} is no parameter of this card; it takes {', '.join(_WORDS + _NUMBERS)}")
        while fields.rest and not fields.at_key():
            if key in words:
                words[key].append(fields.word())
            else:
                numbers[key].append(fields.number(key))
    names = [dotted(name) for name in words["param"]]
    kinds = words["type"]
    scope = fields.scope
    if not {"false", "0"}.issuperset(words["useexpr"]):
        if names:
            scope.globals.note(f"{fields.card.place}: as in Xyce, useExpr=true cancels the list in param")
        return
    if len(kinds) != len(names) or any(len(values) not in (0, len(names)) for values in numbers.values()):
        raise InputError(f"each list on this card needs one entry for each of the {len(names)} names in param")
    if names:
        scope.globals.functions_draw = False
    columns = [{key: values[k] for key, values in numbers.items() if values} for k in range(len(names))]
    if scope.globals.covariances:
        terms = _correlated(names, kinds, columns, scope.globals.covariances)
    else:
        terms = [_distributed(*entry) for entry in zip(names, kinds, columns, strict=True)]
    for name, term in zip(names, terms, strict=True):
        subject, _, key = name.partition(":")
        if name in scope.parameters:
            scope.fixed[name] = term
        elif name == "temp":
            scope.globals.temperature = term
        else:
            subject = f"model {subject}" if key and subject in scope.definition.models else subject
            scope.globals.overrides.setdefault(subject, {})[key] = lambda _, term=term: term  # type: ignore[misc]


def _correlated(
    names: list[str], kinds: list[str], columns: list[dict[str, float]], entries: list[float]
) -> list[Term]:
    """Normal values with the covariance matrix `entries`, which takes the place of their standard deviations."""
    size = len(names)
    if {*kinds} != {"normal"} or any("means" not in c or c.keys() & {"lower_bounds", "upper_bounds"} for c in columns):
        raise InputError("with covmatrix, every parameter must be normal, and have a mean and no bounds")
    if len(entries) != size * size:
        raise InputError(f"covmatrix needs {size * size} entries for {size} parameters, and has {len(entries)}")
    matrix = np.reshape(entries, (size, size))
    factor = _cholesky(matrix)
    variates = [
        Variable(f"sampled {name}", "normal", f"normal, σ = {engineering(math.sqrt(variance))}, correlated")
        for name, variance in zip(names, matrix.diagonal(), strict=True)
    ]
    return [
        sum((weight * variate for weight, variate in zip(row, variates, strict=True) if weight), column["means"])
        for row, column in zip(factor.tolist(), columns, strict=True)
    ]


def _cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower Cholesky factor. Unlike NumPy's, it allows for parameters that track exactly."""
    factor = np.zeros_like(matrix)
    for k, variance in enumerate(matrix.diagonal()):
        column = matrix[k:, k] - factor[k:, :k] @ factor[k, :k]
        if column[0] > 1e-12 * abs(variance):
            factor[k:, k] = column / math.sqrt(column[0])
    sigmas = np.sqrt(np.abs(matrix.diagonal()))
    if (np.abs(factor @ factor.T - matrix) > 1e-6 * np.outer(sigmas, sigmas)).any():
        raise InputError("covmatrix is no covariance matrix; make it symmetric, with correlations that can all hold")
    return factor


def _distributed(name: str, kind: str, given: dict[str, float]) -> Term:
    needed = {"normal": _NUMBERS[:2], "uniform": _NUMBERS[2:4]}.get(kind)
    if not needed:
        raise InputError(f"the type {kind} is not supported; choose normal or uniform")
    if missing := [key for key in needed if key not in given]:
        raise InputError(f"{name} is {kind}, and needs {' and '.join(missing)}")
    low = given.get("lower_bounds", -math.inf)
    high = given.get("upper_bounds", math.inf)
    if kind == "uniform":
        half = (high - low) / 2
        return low + half + half * Variable(f"sampled {name}", "uniform", f"uniform ±{engineering(abs(half))}")
    mean = given["means"]
    sigma = given["std_deviations"]
    description = f"normal, σ = {engineering(sigma)}"
    if sigma <= 0 or not low <= mean <= high or low == high:
        raise InputError(f"{name} needs a positive standard deviation, and a mean between its bounds")
    if (low, high) == (-math.inf, math.inf):
        return mean + sigma * Variable(f"sampled {name}", "normal", description)
    left, right = (math.erf((bound - mean) / sigma / math.sqrt(2)) for bound in (low, high))
    uniform = Variable(f"sampled {name}", "uniform", f"{description}, from {engineering(low)} to {engineering(high)}")
    if math.isinf(high - low):
        tail = uniform.end_at(DEFAULT_SIGMAS).limits[1]
        ends = (-tail if math.isinf(low) else left), (tail if math.isinf(high) else right)
        least, most = ((2 * end - left - right) / (right - left) for end in ends)
        uniform.limits = least, most
    return mean + sigma * call(normal_quantile, (left + right) / 2 + (right - left) / 2 * uniform)
