"""One row for each draw and corner, with part values and results. Rows stream, so memory does not grow with them."""

import csv
import io
import itertools
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
from numpy.typing import NDArray

from rlx_mc.errors import InputError
from rlx_mc.report.csv_report import text_cell
from rlx_mc.report.destination import STANDARD_OUTPUT, Stream
from rlx_mc.study.result import Result

Columns = dict[str, NDArray[Any]]  # some rows, by column

_BLOCK_VALUES = 2**22
_HELD_VALUES = 2**25  # up to this, the run's own results are taken whole
_TEXT_VALUES = 2**14  # few enough for the cache


def _blocks(result: Result) -> Iterator[Columns]:
    """Yields the table a few rows at a time. A draw's corners are in consecutive rows."""
    run = result.run
    corners = result.corners
    held = run.samples(result.draws) if result.draws * len(result.results) <= _HELD_VALUES else None
    widest = len(corners) * (
        run.simulation.outputs.rows + len(run.part_values(run.variates(0, 1))) + len(run.variables) + 1
    )
    step = max(_BLOCK_VALUES // widest, 1)
    for first in range(0, result.draws, step):
        count = min(step, result.draws - first)
        variates = run.variates(first, count)
        results = run.solve(variates) if held is None else {k: x[:, first : first + count] for k, x in held.items()}
        groups: dict[str, Columns] = {
            "corner": {name: np.tile([corner[name] for corner in corners], count) for name in corners[0]},
            "part": {name: x.T.reshape(-1) for name, x in run.part_values(variates).items()},
            "result": {name: x.T.reshape(-1) for name, x in results.items()},
        }
        block: Columns = {"draw": np.repeat(np.arange(first, first + count), len(corners))}
        for kind, columns in groups.items():
            for name, values in columns.items():  # no name has a space, so these cannot clash again
                block[f"{kind} {name}" if name in block else name] = values
        yield block | ({"partial": np.ones(len(block["draw"]))} if result.partial else {})


def _write_csv(result: Result, file: BinaryIO) -> None:
    for number, block in enumerate(_blocks(result)):
        if not number:
            heading = io.StringIO()
            csv.writer(heading, lineterminator="\n").writerow(map(text_cell, block))
            file.write(heading.getvalue().encode())
        if any(values.dtype.kind == "U" for values in block.values()):
            _write_with_text(block, file)
            continue
        draws, *columns = block.values()
        table = np.reshape(columns, (len(columns), len(draws))).T
        step = max(_TEXT_VALUES // len(block), 1)
        line = b"%d,%s\n" if columns else b"%d%s\n"
        for first in range(0, len(draws), step):
            rows = zip(draws[first : first + step].tolist(), _csv_rows(table[first : first + step]), strict=True)
            file.write(b"".join([line % row for row in rows]))


def _write_with_text(block: Columns, file: BinaryIO) -> None:
    """Writes rows that have the names of sections among their numbers."""
    pieces = []
    for is_text, run in itertools.groupby(block.values(), lambda values: values.dtype.kind != "f"):
        if is_text:
            pieces += [[text_cell(str(value)).encode() for value in values.tolist()] for values in run]
        else:
            pieces.append(_csv_rows(np.array([*run]).T))
    file.writelines(b",".join(row) + b"\n" for row in zip(*pieces, strict=True))


def _csv_rows(table: NDArray[Any]) -> list[bytes]:
    """Each row as decimals that read back exactly, with an empty cell for NaN. orjson is far faster than `repr`."""
    text = orjson.dumps(np.ascontiguousarray(table), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").split(b"],[")


def _write_npz(result: Result, file: BinaryIO) -> None:
    """Writes an archive, which has one column after another, so the blocks wait in a temporary file."""
    with tempfile.TemporaryFile() as spool, zipfile.ZipFile(file, "w") as archive:
        lengths = []
        types = {}
        for block in _blocks(result):
            lengths.append(len(block["draw"]))
            types = {name: values.dtype.str for name, values in block.items()}
            spool.writelines(values.tobytes() for values in block.values())
        starts = list(itertools.accumulate([0, *lengths[:-1]]))
        offsets = list(itertools.accumulate([0, *[np.dtype(kind).itemsize for kind in types.values()]]))  # in a row
        for column, (name, kind) in enumerate(types.items()):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": kind, "fortran_order": False, "shape": (sum(lengths),)}
                np.lib.format.write_array_header_1_0(member, header)
                for start, length in zip(starts, lengths, strict=True):
                    spool.seek(start * offsets[-1] + offsets[column] * length)
                    member.write(spool.read(np.dtype(kind).itemsize * length))


def _write_parquet(result: Result, file: BinaryIO) -> None:
    import pyarrow
    import pyarrow.parquet

    tables = map(pyarrow.table, _blocks(result))
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=False) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


_WRITERS = {".csv": _write_csv, ".npz": _write_npz, ".parquet": _write_parquet}


def renderer(name: str) -> Callable[[Result], Stream]:
    """Checks that a file called `name` can be made, so that a long run is not lost to its suffix."""
    suffix = ".csv" if name == STANDARD_OUTPUT else Path(name).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"cannot tell the format of {name}; end its name with {' or '.join(_WRITERS)}")
    if suffix == ".parquet" and not find_spec("pyarrow"):
        raise InputError(f"writing {name} needs pyarrow; run `pip install pyarrow`, or choose .npz or .csv")
    return lambda result: partial(_WRITERS[suffix], result)
