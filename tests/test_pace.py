"""The time that a run has left, on a clock that the tests move."""

from types import SimpleNamespace

import pytest

from rlx_mc.study import pace, probes

DRAWS, CHUNK, THREADS = 1_000_000, 1000, 4


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, perf_counter=lambda: clock.now)
    for module in pace, probes:
        monkeypatch.setattr(module, "time", clock)
    return clock


def after_rounds(clock, seconds, run=None):
    """The threads end their chunks together."""
    run = run or pace.Pace(DRAWS)
    for taken in seconds:
        clock.now += taken
        for _ in range(THREADS):
            run.mark(run.done + CHUNK, THREADS * CHUNK)
    return run


def rounds_left(run):
    return (DRAWS - run.done) / (THREADS * CHUNK)


@pytest.mark.parametrize("seconds", [[0.01] * 9, [5, 0.1, 0.01, 0.01, 0.01], [0.01] * 9 + [0.1], [5, 0.2]])
def test_neither_the_start_nor_a_hiccup_counts(clock, seconds):
    run = after_rounds(clock, seconds)
    assert run.is_known and run.seconds_left() == pytest.approx(rounds_left(run) * min(seconds))


def test_one_short_lap_is_not_trusted(clock):
    run = after_rounds(clock, [0.01, 0.1])
    assert not run.is_known and run.seconds_left() < rounds_left(run) * 0.01


def test_slow_first_laps_count_for_half_while_it_watches(clock):
    run = after_rounds(clock, [0.04] * 4, pace.Pace(DRAWS, watch_s=0.3))
    assert not run.is_known and run.seconds_left() == pytest.approx(rounds_left(run) * 0.02)
    after_rounds(clock, [0.03] * 7, run)
    assert run.is_known and run.seconds_left() == pytest.approx(rounds_left(run) * 0.03)


def test_a_lasting_change_is_followed(clock):
    run = after_rounds(clock, [0.03] * 5 + [0.3] * 8)
    assert run.seconds_left() == pytest.approx(rounds_left(run) * 0.3)


def test_a_round_that_does_not_end_shows_as_slow(clock):
    run = after_rounds(clock, [0.01])
    clock.now += 10
    assert 2 < run.seconds_left() / rounds_left(run) < 10


def test_a_pause_does_not_count(clock):
    run = after_rounds(clock, [0.2])
    clock.now += 60
    run.skip(60)
    assert after_rounds(clock, [0.2], run).seconds_left() == pytest.approx(rounds_left(run) * 0.2)


def test_a_run_that_starts_again_forgets_its_pace(clock):
    run = after_rounds(clock, [0.03] * 5)
    run.mark(CHUNK, THREADS * CHUNK)
    assert not run.is_known and run.seconds_left() == 0


def test_a_rehearsal_leaves_out_its_first_lap(clock):
    laps = iter([0.009, 0.002, 0.002])
    chunks = SimpleNamespace(draws=DRAWS, size=CHUNK, covering=lambda draws: draws // CHUNK)
    chunks.rehearse = lambda _: setattr(clock, "now", clock.now + next(laps))
    assert probes.rehearsed_seconds(chunks, 100, threads=1) == pytest.approx(DRAWS / 100 * 0.002)
