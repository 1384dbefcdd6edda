"""Traces and launches small programs, for the tests of the tracer and of every back end."""

from types import SimpleNamespace

import numpy as np

from rlx_mc.backends import Optimisation
from rlx_mc.jit import TILE, Buffer, Cell, Dual, Rows, Tracer, branch, column, subroutine
from rlx_mc.jit.dual import derivatives, primal
from rlx_mc.jit.functions import exp


def traced(function, inputs, **mode):
    with Tracer(**mode) as tracer:
        data = Buffer("data", inputs)
        values = function(*[data[k] for k in range(inputs)])
        values = values if isinstance(values, list | tuple) else [values]
        out = Buffer("out", len(values))
        for k, value in enumerate(values):
            out[k] = value
    return tracer.program(), len(values)


def launch(backend, function, *columns, optimisation=Optimisation.DEFAULT, **mode):
    """`function` of each row of `columns`, on the back end."""
    count = len(columns[0])
    program, outputs = traced(function, len(columns), **mode)
    padded = np.pad(np.array(columns, float), [(0, 0), (0, -count % TILE)], mode="edge")
    data = backend.xp.asarray(padded.reshape(len(columns), -1, TILE).transpose(1, 0, 2).copy())
    out = backend.empty(len(data), outputs, TILE)
    kernel = backend.compile(program, optimisation)
    kernel(count, kernel.scratch(count), data=data, out=out)
    return backend.to_host(out).transpose(1, 0, 2).reshape(outputs, -1)[:, :count].squeeze()


@subroutine
def piecewise(model, v):
    current, charge = branch(v > 0, lambda: (v * v + 1, 0.0), lambda: (exp(v), v * v))
    return model.gain * current, charge


def piecewise_at(x):
    """The sum of `piecewise` at 2x over gains of 1, 2 and 3, and its derivative."""
    value, slope = Cell(0.0), Cell(0.0)
    for row in Rows(3):
        current, _ = piecewise(SimpleNamespace(gain=column([1.0, 2.0, 3.0], row)), 2 * Dual(x, {"x": 1.0}))
        value.value += primal(current)
        slope.value += derivatives(current)["x"]
    return value.value, slope.value
