"""rlxmc examples"""

from pathlib import Path

import click

import rlx_mc
from rlx_mc.cli.console import messages
from rlx_mc.errors import InputError, listing, printable


def _originals(name: str) -> list[Path]:
    """The files of a folder that is inside an installed package, or beside the package in a checkout."""
    package = Path(rlx_mc.__file__).parent
    folder = package / name if (package / name).is_dir() else package.parent / name
    return sorted(path for path in folder.iterdir() if path.is_file())


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def examples(folder: Path) -> None:
    """Copy the example netlists, plans and scripts to DIR. No file is overwritten."""
    with messages():
        from rlx_mc.report.destination import Destination

        copies = {folder / name / path.name: path for name in ("netlists", "examples") for path in _originals(name)}
        kept = [copy for copy in copies if copy.exists() or copy.is_symlink()]
        for copy in (copy for copy in copies if copy not in kept):
            try:
                copy.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot make {copy.parent}: {error.strerror}; choose another folder") from None
            Destination(str(copy)).write(copies[copy].read_bytes())
        if kept:
            click.echo(printable(f"kept, as they were there already: {listing(map(str, kept), 3)}"))
        first = folder / "netlists" / "divider.yaml"
        click.echo(printable(f'copied {len(copies) - len(kept)} files; try: rlxmc run "{first}"'))
