"""Faults of the machine give no wrong number, traceback or half-written file."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import rlx_mc
from rlx_mc.cli.commands import rlxmc
from rlx_mc.report.destination import Destination
from rlx_mc.solver.engine import Engine

DIVIDER = "V1 in 0 5\nR1 in out {mc(1k,0.01)}\nR2 out 0 1k"


def test_a_full_disk_leaves_the_old_report(tmp_path):
    def fill(file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "report.json").write_text("old")
    with pytest.raises(rlx_mc.InputError, match="No space left"):
        Destination(str(path)).write(fill)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def command(path, options, output):
    arguments = [sys.executable, "-m", "rlx_mc", "run", path, "--draws", "10", *options]
    return subprocess.run(arguments, stdout=output, stderr=subprocess.PIPE, text=True, timeout=60)


@pytest.mark.parametrize("options", [[], ["--json", "-"]])
def test_a_closed_pipe(netlist, options):
    reader, writer = os.pipe()
    os.close(reader)
    done = command(netlist(DIVIDER), options, writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("options", [[], ["--json", "-"]])
def test_standard_output_on_a_full_disk(netlist, options):
    with Path("/dev/full").open("w") as full:
        done = command(netlist(DIVIDER), options, full)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the output: No space left on device\n")


@pytest.mark.parametrize("words", ["run {}", "run {} --json -", "check {}", "replay {} --draw 0", "backends", "--help"])
def test_a_closed_standard_output(netlist, words):
    arguments = [sys.executable, "-m", "rlx_mc", *words.format(netlist(DIVIDER)).split()]
    done = subprocess.run(["sh", "-c", '"$@" >&-', "sh", *arguments], stderr=subprocess.PIPE, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the output: Bad file descriptor\n")


def test_a_closed_standard_error(netlist):
    arguments = [sys.executable, "-m", "rlx_mc", "run", netlist("V1 a 0 1\nR1 a 0 1"), "--json", "-"]
    done = subprocess.run(["sh", "-c", '"$@" 2>&-', "sh", *arguments], stdout=subprocess.PIPE, timeout=60)
    assert done.returncode == 0
    assert "nothing varies" in json.loads(done.stdout)["warnings"][0]


def limit_memory(monkeypatch, most_draws):
    """CuPy's OutOfMemoryError is a MemoryError too."""
    allocate = Engine.results

    def results(engine, draws):
        if draws > most_draws:
            raise MemoryError
        return allocate(engine, draws)

    monkeypatch.setattr(Engine, "results", results)


def test_little_memory_makes_smaller_chunks(run, monkeypatch):
    expected = run(DIVIDER, 5000).samples["v(out)"]
    limit_memory(monkeypatch, 500)
    np.testing.assert_array_equal(run(DIVIDER, 5000).samples["v(out)"], expected)


def test_no_memory_is_an_error(netlist, monkeypatch, tmp_path):
    limit_memory(monkeypatch, 0)
    done = CliRunner().invoke(rlxmc, ["run", str(netlist(DIVIDER)), "--json", str(tmp_path / "report.json")])
    assert done.exit_code == 2
    assert done.stderr.startswith("error: out of memory")
    assert not (tmp_path / "report.json").exists()
