"""`auto` with a stand-in for the GPU, on a clock that advances by a set time for each chunk."""

import itertools
import os
import signal
import threading
from types import SimpleNamespace

import cuda_stand_in
import pytest
from figures import figures

import rlx_mc
from rlx_mc import backends
from rlx_mc.montecarlo import auto, scheduler

DIVIDER = "V1 in 0 5\nR1 in out {mc(1k,0.1)}\nR2 out 0 {mc(1k,0.1)}"
DRAWS = 50_001  # 98 chunks on the CPU

launches = cuda_stand_in.launches


@pytest.fixture
def study(netlist, launches, monkeypatch):
    monkeypatch.setattr(auto, "may_have_gpu", lambda: True)
    monkeypatch.setattr(scheduler, "SAMPLE_BUDGET", 0)
    return rlx_mc.Study(netlist(DIVIDER), specs=["v(out)=2.4..2.6"])


@pytest.fixture
def cpu_takes(monkeypatch):
    """Has the whole run seem to take so many seconds on one thread."""

    def arrange(seconds):
        monkeypatch.setattr(auto, "time", SimpleNamespace(perf_counter=itertools.count(0, seconds / 98).__next__))

    return arrange


@pytest.fixture
def gpu_start(monkeypatch):
    """Has something called when the GPU is asked for."""

    def arrange(call):
        get = backends.get
        monkeypatch.setattr(backends, "get", lambda name: (name == "cuda" and call()) or get(name))

    return arrange


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_run_moves_to_the_gpu_and_keeps_its_bits(study, cpu_takes, threads):
    want = study.run(DRAWS, backend="cpu")
    cpu_takes(100)
    reports = []
    result = study.run(DRAWS, threads=threads, progress=lambda *done: reports.append(done))
    assert result.backend == "cuda" and figures(result) == figures(want)
    assert reports[-1] == (DRAWS, DRAWS)
    assert result.samples["v(out)"].tolist() == want.samples["v(out)"].tolist()


@pytest.mark.parametrize(("seconds", "backend"), [(0.1, "cpu"), (2, "cpu"), (3, "cuda")])
def test_it_moves_if_the_rest_takes_over_twice_the_start_of_the_gpu(study, launches, cpu_takes, seconds, backend):
    cpu_takes(seconds)
    assert study.run(DRAWS, threads=1).backend == backend
    assert bool(launches) == (backend == "cuda")


def test_a_named_back_end_stays(study, launches, cpu_takes):
    cpu_takes(100)
    assert study.run(DRAWS, backend="cpu").backend == "cpu" and not launches


@pytest.mark.parametrize("error", [rlx_mc.InputError("no GPU"), RuntimeError("cudaErrorLaunchFailure")])
def test_the_cpu_finishes_if_the_gpu_fails(study, cpu_takes, gpu_start, recwarn, error):
    def fail():
        raise error

    want = study.run(DRAWS, backend="cpu")
    cpu_takes(100)
    gpu_start(fail)
    assert figures(study.run(DRAWS)) == figures(want)
    assert ["the GPU failed" in str(w.message) for w in recwarn] == [True] * isinstance(error, RuntimeError)


def test_ctrl_c_while_the_gpu_starts_reports_the_draws_of_the_cpu(study, cpu_takes, gpu_start, ctrl_c):
    want = study.run(1024, backend="cpu")
    over = threading.Event()
    cpu_takes(100)
    gpu_start(lambda: os.kill(os.getpid(), signal.SIGINT) or not over.wait(20))
    with pytest.raises(KeyboardInterrupt) as caught:
        study.run(DRAWS, threads=1)
    over.set()
    assert caught.value.result.partial and figures(caught.value.result) == figures(want)


def test_an_error_in_a_spec_is_raised(study, netlist):
    with pytest.raises(KeyError):
        rlx_mc.run(netlist(DIVIDER), DRAWS, specs={"odd": lambda values: values["v(absent)"] > 0})
