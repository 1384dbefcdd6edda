"""Ctrl-C. Work that would never end stands in for a long kernel, so that no test reads the clock."""

import csv
import json
import os
import signal
import subprocess
import sys
import threading
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from figures import figures

import rlx_mc
from rlx_mc import threads as helper_threads
from rlx_mc.cli.commands import rlxmc
from rlx_mc.montecarlo import chunks, scheduler, sizing
from rlx_mc.solver import dense, engine

DIVIDER = "V1 in 0 5\nR1 in out {mc(1k,0.1)}\nR2 out 0 {mc(1k,0.1)}"
SPEC = "v(out)=2.4..2.6"
CHUNK = 2048


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch, ctrl_c):
    for size in "grain", "chunk":
        monkeypatch.setattr(sizing.Sizing, size, lambda *_: CHUNK)


@pytest.fixture
def hang():
    """Sends Ctrl-C, then blocks as a kernel does, deaf to Python's interrupts, until the test is over."""
    over = threading.Event()
    timed_out = []

    def hang(*_, **__):
        os.kill(os.getpid(), signal.SIGINT)
        timed_out.append(None)
        timed_out[-1] = not over.wait(20)

    yield hang
    assert timed_out == [None], "the run waited for the work"
    over.set()


@pytest.fixture
def hang_in_chunk(monkeypatch, hang):
    """That chunk hangs, after the `later` ones that follow it have been solved."""

    def arrange(number, later=0):
        solve = chunks.Chunks.solve
        solved = threading.Semaphore(0)
        is_armed = [True]

        def hanging(self, first, *more):
            if first == number * CHUNK and is_armed:
                is_armed.clear()
                assert all(solved.acquire(timeout=20) for _ in range(later))
                hang()
            chunk = solve(self, first, *more)
            if first > number * CHUNK:
                solved.release()
            return chunk

        monkeypatch.setattr(chunks.Chunks, "solve", hanging)

    return arrange


@pytest.mark.parametrize("budget", [0, 2**21])
@pytest.mark.parametrize("threads", [1, 2])
def test_the_partial_result_is_that_of_its_first_draws(netlist, hang_in_chunk, monkeypatch, threads, budget):
    monkeypatch.setattr(scheduler, "SAMPLE_BUDGET", budget)
    study = rlx_mc.Study(netlist(DIVIDER), specs=[SPEC])
    hang_in_chunk(5, later=3 * (threads - 1))
    with pytest.raises(KeyboardInterrupt) as caught:
        study.run(100_000, threads=threads, min_yield="1%")
    partial = caught.value.result
    whole = study.run(5 * CHUNK, min_yield="1%")
    assert partial.partial and not partial.passed and whole.passed and not whole.partial
    assert figures(partial) == figures(whole)
    np.testing.assert_array_equal(partial.samples["v(out)"], whole.samples["v(out)"])


@pytest.mark.parametrize(
    "where", [(dense.DenseSolver, "solve"), (engine.Engine, "__init__"), (engine.Engine, "attempt")]
)
def test_before_any_draw_is_done(netlist, hang, monkeypatch, where):
    """In the nominal solve, in compiling, and in the first chunk."""
    monkeypatch.setattr(*where, hang)
    with pytest.raises(KeyboardInterrupt) as caught:
        rlx_mc.run(netlist(DIVIDER), threads=1)
    assert caught.value.result is None


def helpers_end():
    for thread in helper_threads.still_running():
        thread.join(20)
    return not helper_threads.still_running()


def test_long_retries_are_cancelled(netlist, monkeypatch):
    retry = engine.Engine.retry

    def endlessly(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        while True:
            retry(*arguments)

    monkeypatch.setattr(engine.Engine, "attempt", lambda *_: np.array([0]))
    monkeypatch.setattr(engine.Engine, "retry", endlessly)
    with pytest.raises(KeyboardInterrupt):
        rlx_mc.run(netlist(DIVIDER), threads=1)
    assert helpers_end()


@pytest.mark.parametrize("solver", ["sparse", "dense"])
def test_a_study_runs_as_usual_after_ctrl_c(netlist, solver):
    study = rlx_mc.Study(netlist(DIVIDER))
    want = study.run(5000, solver=solver)
    keys = [signal.SIGINT]
    with pytest.raises(KeyboardInterrupt):
        study.run(1e12, solver=solver, progress=lambda *_: keys and os.kill(os.getpid(), keys.pop()))
    assert helpers_end()
    assert figures(study.run(5000, solver=solver)) == figures(want)


def test_a_long_nominal_transient_is_cancelled(netlist):
    path = netlist(f"{DIVIDER}\nC1 out 0 1n\nI1 out 0 sin(0 1m 1meg)\n.tran 1u 0.5\n.meas tran top max v(out)")
    keys = [signal.SIGINT]
    with pytest.raises(KeyboardInterrupt):
        rlx_mc.Study(path, nominal_progress=lambda _: keys and os.kill(os.getpid(), keys.pop()))
    assert helpers_end()


def test_a_run_for_precision_keeps_its_longest_round(netlist, hang_in_chunk):
    hang_in_chunk(3)
    with pytest.raises(KeyboardInterrupt) as caught:
        rlx_mc.run(netlist(DIVIDER), specs=[SPEC], precision="0.1%", threads=1)
    assert caught.value.result.partial and caught.value.result.draws == 3 * CHUNK


def test_every_report_says_partial(netlist, hang_in_chunk, tmp_path):
    hang_in_chunk(2)
    files = {kind: tmp_path / f"{kind}.csv" for kind in ("json", "csv", "junit", "html", "samples")}
    options = [word for kind, path in files.items() for word in (f"--{kind}", str(path))]
    done = CliRunner().invoke(rlxmc, ["run", str(netlist(DIVIDER)), "--spec", SPEC, "--threads", "1", *options])
    verdict = "PARTIAL: the run was interrupted after 4,096 draws"
    assert done.exit_code == 130 and verdict in done.stdout and verdict in files["html"].read_text()
    report = json.loads(files["json"].read_text())
    assert (report["partial"], report["passed"], report["draws"]) == (True, False, 4096)
    assert ElementTree.parse(files["junit"]).find(".//error").text == verdict
    table, samples = (list(csv.DictReader(files[kind].read_text().splitlines())) for kind in ("csv", "samples"))
    assert {row["partial"] for row in table} == {"true"}
    assert len(samples) == 4096 and {float(row["partial"]) for row in samples} == {1}


def test_no_baseline_is_stored(netlist, hang_in_chunk, tmp_path):
    (tmp_path / "plan.yaml").write_text(f"netlist: {netlist(DIVIDER).name}\n")
    hang_in_chunk(2)
    done = CliRunner().invoke(rlxmc, ["regress", str(tmp_path), "--update", "--junit", "-"])
    assert done.exit_code == 130 and "PARTIAL" in done.stdout and not list(tmp_path.glob("*.json"))


# The command, with a progress bar that presses Ctrl-C once the run is well under way.
_PRESSING = """
import contextlib, os, signal, sys
from rlx_mc.cli import console, main
keys = [signal.SIGINT]
console.progress_bar = lambda *label: contextlib.nullcontext(
    lambda *_: not label and keys and os.kill(os.getpid(), keys.pop())
)
main()
"""


def test_a_real_process_exits_with_its_kernels_running(netlist, tmp_path):
    path = netlist(f"{DIVIDER}\nC1 out 0 1n\nI1 out 0 sin(0 1m 100k)\n.tran 1u 10m\n.meas tran top max v(out)")
    command = ["run", path, "--draws", "1e12", "--threads", "2", "--json", "-", "--samples", tmp_path / "draws.csv"]
    done = subprocess.run([sys.executable, "-c", _PRESSING, *command], capture_output=True, text=True, timeout=120)
    assert done.returncode == 130 and "Traceback" not in done.stderr
    assert "draws.csv is not written" in done.stderr and not (tmp_path / "draws.csv").exists()
    report = json.loads(done.stdout)
    assert report["partial"] and 0 < report["draws"] < 1e12


# Ctrl-C while LLVM is at work, in a program that then ends well, and in the command.
_COMPILING = """
import os, signal, sys, time, rlx_mc
from rlx_mc.backends.cpu import backend as cpu
from rlx_mc.cli import main
compile = cpu.Target.compile
def slowly(*arguments):
    os.kill(os.getpid(), signal.SIGINT)
    try:
        while True:
            compile(*arguments)
    finally:
        time.sleep(0.5 if sys.argv[1] != "run" else 1000)
        print("the compiler is done")
cpu.Target.compile = slowly
try:
    main() if sys.argv[1] == "run" else rlx_mc.run(sys.argv[1])
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize(("command", "status", "output"), [([], 0, "the compiler is done\n"), (["run"], 130, "")])
def test_the_exit_takes_no_compiler_apart_while_it_works(netlist, tmp_path, command, status, output):
    arguments = [*command, netlist(DIVIDER)]
    environment = os.environ | {"RLXMC_CACHE": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", _COMPILING, *arguments], capture_output=True, text=True, timeout=50, env=environment
    )
    assert (done.returncode, done.stdout) == (status, output)
