import tomllib

import pytest
from click.testing import CliRunner
from folders import ROOT
from packaging.requirements import Requirement

from rlx_mc.cli.commands import rlxmc


def test_every_file_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {name: ROOT / listed["package-dir"].get(name, name.replace(".", "/")) for name in listed["packages"]}
    shipped = {
        path
        for name, folder in folders.items()
        for pattern in ("*.py", *listed["package-data"].get(name, ()))
        for path in folder.glob(pattern)
    }
    present = {path for name in ("rlx_mc", "kernels", "netlists", "examples") for path in (ROOT / name).rglob("[!.]*")}
    assert shipped == {path for path in present if path.is_file() and "__pycache__" not in path.parts}


def test_examples_are_copied_and_overwrite_nothing(tmp_path):
    (own := tmp_path / "netlists" / "buck.cir").parent.mkdir()
    own.write_text("mine")
    assert CliRunner().invoke(rlxmc, ["examples", str(tmp_path)]).exit_code == 0
    assert own.read_text() == "mine"
    assert (tmp_path / "examples" / "yield_table.py").is_file()
    assert CliRunner().invoke(rlxmc, ["run", str(own.with_name("divider.yaml"))]).exit_code == 0


@pytest.mark.parametrize(
    ("system", "release", "is_installed"),
    [("darwin", "21.6.0", False), ("darwin", "22.6.0", False), ("darwin", "23.0.0", True), ("linux", "6.1-arm", False)],
)
def test_mlx_is_required_only_where_it_has_a_wheel(system, release, is_installed):
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (marker,) = (requirement.marker for requirement in map(Requirement, required) if requirement.name == "mlx")
    machine = {"sys_platform": system, "platform_machine": "arm64", "platform_release": release}
    assert marker.evaluate(machine) == is_installed
