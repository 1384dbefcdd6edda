"""The time that a run has left, on a clock that the tests move."""

from types import SimpleNamespace

import pytest

from rlx_mc.study import pace, probes

DRAWS, CHUNK, THREADS = 1_000_000, 1000, 4
CHUNKS, UNTAKEN, ROUNDS_LEFT = 1000, 400, 101  # with the round that has just begun


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, thread=0, perf_counter=lambda: clock.now, get_ident=lambda: clock.thread)
    for module, name in (pace, "time"), (pace, "threading"), (probes, "time"):
        monkeypatch.setattr(module, name, clock)
    return clock


@pytest.fixture
def run():
    run = pace.Pace(CHUNKS)
    run.threads = THREADS
    return run


def take_chunks(clock, run, after):
    """All threads do so together, after each of these seconds."""
    for seconds in after:
        clock.now += seconds
        for clock.thread in range(THREADS):
            run.mark()


@pytest.mark.parametrize("laps", [[0.01] * 9, [0.3], [0.005, 0.025] * 3])
def test_it_goes_by_the_mean_lap(clock, run, laps):
    take_chunks(clock, run, [0, *laps])
    assert run.seconds_left(UNTAKEN, expected_s=1e6) == pytest.approx(ROUNDS_LEFT * sum(laps) / len(laps))


def test_threads_out_of_step_give_the_same_pace(clock, run):
    for clock.thread in [*range(THREADS)] * 5:
        clock.now += 0.1 / THREADS
        run.mark()
    assert run.seconds_left(UNTAKEN, 0) == pytest.approx(0.1 * (UNTAKEN + 1 + 0.75 + 0.5 + 0.25) / THREADS)


def test_the_expectation_serves_until_it_has_watched_enough(clock, run):
    take_chunks(clock, run, [0, 0.01, 0.01])
    assert run.seconds_left(UNTAKEN, expected_s=25) == pytest.approx(ROUNDS_LEFT * 0.1)


def test_a_hiccup_in_the_first_lap_is_forgiven(clock, run):
    take_chunks(clock, run, [0])
    clock.now += 0.15
    run.void()
    assert run.seconds_left(UNTAKEN, 0) == 0


def test_a_first_lap_that_does_not_end_shows_as_slow_even_while_the_run_is_held(clock, run):
    take_chunks(clock, run, [0])
    clock.now += 10
    assert run.seconds_left(UNTAKEN, 0) == pytest.approx(1000, rel=0.03)
    run.void()
    assert run.seconds_left(UNTAKEN, 0) == pytest.approx(1000, rel=0.03)


def test_a_later_one_does_too(clock, run):
    take_chunks(clock, run, [0, 0.1])
    clock.now += 10
    assert run.seconds_left(UNTAKEN, 0) == pytest.approx(500, rel=0.03)


def test_a_pause_does_not_count(clock, run):
    take_chunks(clock, run, [0, 0.2])
    run.void()
    take_chunks(clock, run, [60, 0.2])
    assert run.seconds_left(UNTAKEN, 0) == pytest.approx(ROUNDS_LEFT * 0.2)


def test_a_lap_of_many_chunks(clock):
    run = pace.Pace(CHUNKS)
    for _ in range(3):
        clock.now += 1
        run.mark(8)
    assert run.seconds_left(79, 0) == pytest.approx(10)


@pytest.mark.parametrize("laps", [[0.009, 0.002, 0.002], [0.02, 0.002, 0.002], [0.004, 0.02, 0.002]])
def test_neither_its_first_lap_nor_a_hiccup_spoils_a_rehearsal(clock, laps):
    laps = iter(laps)
    chunks = SimpleNamespace(draws=DRAWS, size=CHUNK, covering=lambda draws: draws // CHUNK)
    chunks.rehearse = lambda _: setattr(clock, "now", clock.now + next(laps))
    assert probes.rehearsed_seconds(chunks, 100, threads=1) == pytest.approx(DRAWS / 100 * 0.002)
