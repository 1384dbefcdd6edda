"""rlxmc export"""

import sys
from pathlib import Path
from typing import Any

import click

import rlx_mc
from rlx_mc.cli.console import messages, read_study
from rlx_mc.cli.options import study_options
from rlx_mc.errors import InputError

_TEXT = ("llvm", "cuda", "metal", "mlir")
_BINARY = ("dxil", "metallib")


@click.command()
@click.option("--target", required=True, type=click.Choice(_TEXT + _BINARY), help="The form of the kernel.")
@study_options
@click.option("-o", "--output", default="-", metavar="FILE", help="Write the kernel here. Default: standard output.")
def export(target: str, output: str, **options: Any) -> None:
    """Write the kernel that solves the draws of NETLIST.

    For dxil and metallib, NETLIST may also be a compute kernel of your own, in a .mlir file.
    """
    with messages():
        from rlx_mc.report.destination import Destination

        file = Destination(output)
        path = Path(options["netlist"] or "")
        if target in _BINARY and output == "-" and sys.stdout.isatty():
            raise InputError(f"{target} is binary, and would garble the terminal; add -o FILE")
        if path.suffix.lower() == ".mlir":
            if any(value for name, value in options.items() if name != "netlist"):
                raise InputError(f"{path} is a kernel, not a netlist; give it only --target and -o")
            file.must_not_be([path])
            file.write(rlx_mc.export(path, target))
        else:
            study = read_study(**options)
            file.must_not_be(study.files)
            file.write(rlx_mc.export(study, target))
