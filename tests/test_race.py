"""`auto` with a GPU. The runner that should lose is held until the race is over, so no test hangs on speed."""

import os
import signal
import threading

import cuda_stand_in
import pytest
from figures import figures

import rlx_mc
from rlx_mc import backends
from rlx_mc.backends import Effort, cpu, cuda
from rlx_mc.study import background, chunks, montecarlo, outlooks, pace, race, sizing

DIVIDER = "V1 in 0 5\nR1 in out {mc(1k,0.1)}\nR2 out 0 {mc(1k,0.1)}"
DRAWS = 50_001
launches = cuda_stand_in.launches


@pytest.fixture
def study(netlist, launches, monkeypatch):
    monkeypatch.setattr(race, "may_have_gpu", lambda: True)
    monkeypatch.setattr(cuda, "seconds_to_start", lambda: 0.0)
    monkeypatch.setattr(cuda, "seconds_to_compile", lambda _: 0.0)
    monkeypatch.setattr(cpu.Cpu, "was_compiled", lambda *_: False)
    monkeypatch.setattr(montecarlo, "SAMPLE_BUDGET", 0)
    monkeypatch.setattr(race.Race, "_is_too_short", lambda _: False)
    yield rlx_mc.Study(netlist(DIVIDER), specs=["v(out)=2.4..2.6"])
    for thread in background.left_behind():
        thread.join(20)
    assert not background.left_behind()


@pytest.fixture
def at_chunk(study, monkeypatch):
    """Has a back end call something before it solves the chunk at some draw. By default, that waits for the end."""
    solve, calls, over = chunks.Chunks.solve, {}, threading.Event()

    def calling(self, first, *more):
        calls.pop((self.engine.backend.name, first), lambda: None)()
        return solve(self, first, *more)

    def arrange(backend, first, call=lambda: over.wait(20)):
        calls[backend, first] = call

    monkeypatch.setattr(chunks.Chunks, "solve", calling)
    yield arrange
    over.set()


def test_the_gpu_wins_with_the_bits_of_the_cpu(study, at_chunk):
    want, told = study.run(DRAWS, backend="cpu"), []
    at_chunk("cpu", 2048)
    result = study.run(DRAWS, threads=2, progress=lambda *done: told.append(done))
    assert result.backend == "cuda" and figures(result) == figures(want)
    assert told == sorted(told) and told[-1] == (DRAWS, DRAWS)
    assert result.samples["v(out)"].tolist() == want.samples["v(out)"].tolist()


def test_the_cpu_wins_without_waiting_for_the_gpu(study, at_chunk):
    want, has_joined, over = study.run(DRAWS, backend="cpu"), threading.Event(), threading.Event()
    at_chunk("cpu", 2048, lambda: has_joined.wait(20))
    at_chunk("cuda", 0, lambda: has_joined.set() or over.wait(20))
    result = study.run(DRAWS)
    assert background.left_behind() and result.backend == "cpu" and figures(result) == figures(want)
    over.set()


def test_a_short_run_starts_no_gpu(study, launches, monkeypatch):
    monkeypatch.setattr(cuda, "seconds_to_start", lambda: 1e6)
    assert study.run(DRAWS).backend == "cpu" and not launches


def test_many_short_runs_start_it(study, at_chunk, monkeypatch):
    monkeypatch.setattr(cuda, "seconds_to_start", lambda: 1e6)
    study.compiled.raced_s = 1e9
    at_chunk("cpu", 2048)
    assert study.run(DRAWS).backend == "cuda"


def test_the_cpu_compiles_nothing_for_a_run_that_the_gpu_will_win(study, monkeypatch):
    monkeypatch.setattr(sizing.Sizing, "on_cpu", lambda *_: sizing.Form(Effort.USUAL, 1e6, 1e6))
    monkeypatch.setattr(cuda, "seconds_to_start", lambda: 1e3)
    assert study.run(DRAWS).backend == "cuda"
    assert {engine.backend.name for engine in study.compiled._engines.values()} == {"cuda"}


def expect(monkeypatch, compile_s, solve_s, rehearsed_s):
    """The rehearsal still runs. The GPU needs a thousand seconds to start."""
    rehearse = outlooks.rehearsed_seconds
    monkeypatch.setattr(sizing.Sizing, "on_cpu", lambda *_: sizing.Form(Effort.USUAL, compile_s, solve_s))
    monkeypatch.setattr(outlooks, "rehearsed_seconds", lambda *arguments: rehearse(*arguments) and rehearsed_s)
    monkeypatch.setattr(outlooks, "slowness", lambda: 1.0)
    monkeypatch.setattr(outlooks, "kernel_slowness", lambda *_: 1.0)
    monkeypatch.setattr(cuda, "seconds_to_start", lambda: 1e3)


def test_a_slow_rehearsal_brings_in_the_gpu_before_the_cpu_begins(study, at_chunk, monkeypatch):
    expect(monkeypatch, 0, 1, rehearsed_s=1e4)
    at_chunk("cpu", 0, lambda: pytest.fail("the CPU began"))
    assert study.run(DRAWS, threads=2).backend == "cuda"


def test_a_quick_compilation_waits_for_the_rehearsal_which_changes_no_figure(study, launches, monkeypatch):
    want = study.run(DRAWS, backend="cpu")
    study.compiled._engines.clear()
    expect(monkeypatch, 100, 1100, rehearsed_s=1)
    assert figures(study.run(DRAWS, threads=2)) == figures(want) and not launches


def test_a_long_compilation_goes_by_the_best_guess(study, monkeypatch):
    expect(monkeypatch, 200, 1000, rehearsed_s=1)
    monkeypatch.setattr(outlooks.CpuOutlook, "compile_and_rehearse", lambda _: pytest.fail("the CPU compiled"))
    assert study.run(DRAWS).backend == "cuda"


def test_a_cached_kernel_is_no_long_compilation(study, launches, monkeypatch):
    expect(monkeypatch, 200, 1000, rehearsed_s=1)
    monkeypatch.setattr(cpu.Cpu, "was_compiled", lambda *_: True)
    assert study.run(DRAWS).backend == "cpu" and not launches


def test_a_slow_pace_brings_in_the_gpu_and_holds_the_cpu_until_that_fails(study, at_chunk, monkeypatch, recwarn):
    want, hold, is_held, holds = study.run(DRAWS, backend="cpu"), montecarlo.MonteCarlo.hold, threading.Event(), [False]

    def holding(self, wanted):
        hold(self, wanted)
        if wanted != holds[-1]:
            holds.append(wanted)
            is_held.set()

    expect(monkeypatch, 0, 1, rehearsed_s=1)
    monkeypatch.setattr(montecarlo.MonteCarlo, "hold", holding)
    monkeypatch.setattr(pace.Pace, "seconds_left", lambda _, untaken, __: 1e4 if untaken < 90 else 1.0)
    at_chunk("cpu", 8192, lambda: is_held.wait(20))
    at_chunk("cuda", 0, lambda: is_held.wait(20) and 1 / 0)
    assert figures(study.run(DRAWS, threads=2)) == figures(want)
    assert holds == [False, True, False] and "the GPU failed" in str(recwarn.pop().message)


def test_a_held_run_takes_no_chunk_and_can_be_stopped(study, monkeypatch):
    def holding(self):
        self.hold(True)
        threading.Timer(0.1, self.stop).start()

    monkeypatch.setattr(montecarlo.MonteCarlo, "_report", holding)
    assert study.run(DRAWS, backend="cpu", threads=1).draws == 512


def test_a_very_short_run_is_no_race_even_for_a_gpu_that_is_ready(netlist, launches, monkeypatch):
    monkeypatch.setattr(race, "may_have_gpu", lambda: True)
    monkeypatch.setattr(race.Race, "_estimate", lambda _: pytest.fail("it raced"))
    assert rlx_mc.run(netlist(DIVIDER), 1000).backend == "cpu"


@pytest.mark.parametrize("error", [rlx_mc.InputError("no GPU"), RuntimeError("cudaErrorLaunchFailure")])
def test_the_cpu_finishes_if_the_gpu_fails(study, at_chunk, monkeypatch, recwarn, error):
    want, get, on_gpu, has_ended = study.run(DRAWS, backend="cpu"), backends.get, race.Race._on_gpu, threading.Event()

    def failing(name):
        if name == "cuda":
            raise error
        return get(name)

    monkeypatch.setattr(backends, "get", failing)
    monkeypatch.setattr(race.Race, "_on_gpu", lambda self: on_gpu(self) or has_ended.set())
    at_chunk("cpu", 2048, lambda: has_ended.wait(20))
    assert figures(study.run(DRAWS)) == figures(want)
    assert ["the GPU failed" in str(w.message) for w in recwarn] == [True] * isinstance(error, RuntimeError)


def test_ctrl_c_reports_the_runner_that_is_ahead(study, at_chunk, ctrl_c):
    want, over = study.run(8192, backend="cpu"), threading.Event()
    at_chunk("cpu", 2048)
    at_chunk("cuda", 8192, lambda: os.kill(os.getpid(), signal.SIGINT) or over.wait(20))
    with pytest.raises(KeyboardInterrupt) as caught:
        study.run(DRAWS)
    over.set()
    assert caught.value.result.partial and figures(caught.value.result) == figures(want)


def test_an_error_in_a_spec_is_raised(study, netlist):
    with pytest.raises(KeyError):
        rlx_mc.run(netlist(DIVIDER), DRAWS, specs={"odd": lambda values: values["v(absent)"] > 0})
