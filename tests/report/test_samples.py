"""--samples writes every draw, exactly, in each format."""

import csv
import io

import numpy as np
import pytest
from click.testing import CliRunner

import rlx_mc
from rlx_mc.cli.commands import rlxmc
from rlx_mc.report import samples_report

DIVIDER = "V1 in 0 10\nR1 in out 1k\nR2 out 0 1k"
DRAWS = 700


def from_csv(text):
    names, *rows = csv.reader(io.StringIO(text))
    return dict(zip(names, np.array([[float(cell or "nan") for cell in row] for row in rows]).T, strict=True))


def load(path):
    if path.suffix == ".csv":
        return from_csv(path.read_text())
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return dict(archive)
    from pyarrow import parquet

    return {name: np.array(values) for name, values in parquet.read_table(path).to_pydict().items()}


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("suffix", [".csv", ".npz", ".parquet"])
def test_rows_are_the_draws(suffix, is_long, netlist, tmp_path, monkeypatch):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    if is_long:
        monkeypatch.setattr(samples_report, "_HELD_VALUES", 0)
        monkeypatch.setattr(samples_report, "_BLOCK_VALUES", 3000)
    path = netlist(DIVIDER)
    file = tmp_path / f"draws{suffix}"
    options = f"--draws {DRAWS} --seed 3 --tol R*=1% --corner V1=5,10 --samples".split()
    assert CliRunner().invoke(rlxmc, ["run", str(path), *options, str(file)]).exit_code == 0
    table = load(file)
    assert list(table) == ["draw", "v1", "r1", "r2", "v(in)", "v(out)"]
    assert table["v(out)"] == pytest.approx(table["v1"] * table["r2"] / (table["r1"] + table["r2"]), rel=1e-14)
    result = rlx_mc.run(path, DRAWS, seed=3, tolerances={"R*": "1%"}, corners={"V1": [5, 10]})
    for name, values in (result.samples | result.part_values).items():
        np.testing.assert_array_equal(table[name].reshape(DRAWS, 2).T.reshape(-1), values)


def test_names_stay_text_and_apart(netlist):
    cards = f"{DIVIDER}\n.dc V1 0 10 1\n.meas dc r1 when v(out)=5\n.meas dc draw max v(out)"
    options = ["--draws", "50", "--tol", "R1=1%", "--probe", "-v(in,out)", "--samples", "-"]
    table = from_csv(CliRunner().invoke(rlxmc, ["run", str(netlist(cards)), *options]).stdout)
    assert list(table) == ["draw", "r1", "v(in)", "v(out)", "'-v(in,out)", "result r1", "result draw"]
    np.testing.assert_array_equal(np.isnan(table["result r1"]), table["r1"] > 1000)


def test_a_file_that_cannot_be_made_is_refused_before_the_run(monkeypatch, tmp_path):
    monkeypatch.setattr(samples_report, "find_spec", lambda _: None)
    for name, remedy in ("draws.xlsx", ".csv or .npz"), ("draws.parquet", "pip install pyarrow"):
        done = CliRunner().invoke(rlxmc, ["run", "absent.cir", "--samples", str(tmp_path / name)])
        assert done.exit_code == 2
        assert remedy in done.stderr
    assert not list(tmp_path.iterdir())


def test_csv_reads_back_exactly_at_any_size(netlist, tmp_path):
    cards = "\n".join(f"V{k} n{k} 0 {{mc(1e{power},0.9)}}" for k, power in enumerate(range(-140, 141, 10)))
    path = netlist(f"{cards}\n.dc V0 0 1 1\n.meas dc never when v(n1)=1")
    for name in "draws.csv", "draws.npz":
        assert CliRunner().invoke(rlxmc, ["run", str(path), "--samples", str(tmp_path / name)]).exit_code == 0
    text = load(tmp_path / "draws.csv")
    binary = load(tmp_path / "draws.npz")
    np.testing.assert_equal(text, dict(binary))
    first_row = (tmp_path / "draws.csv").read_text().splitlines()[1]
    assert first_row.startswith("0,") and first_row.endswith(",")
