"""An Apple GPU for machines without one: MLX generates each kernel's text, and g++ runs it on metal_stand_in.h."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from rlx_mc.backends.metal.backend import Metal

mx = pytest.importorskip("mlx.core")
HAS_GPU = mx.metal.is_available()

_ATTRIBUTES = {
    "thread_position_in_grid": "uint3{place.position, 0, 0}",
    "threadgroup_position_in_grid": "uint3{place.group, 0, 0}",
    "threadgroups_per_grid": "uint3{place.groups, 1, 1}",
    "thread_index_in_threadgroup": "place.rank",
}
_UNWRITTEN = b"\x55"  # MLX does not clear its outputs


def metal(sanitizer=None, edit=None):
    """The back end on the real GPU if there is one, and else on the stand-in. `edit` changes each kernel's text."""
    if HAS_GPU:
        if edit:
            pytest.skip("only the stand-in's kernels can be edited")
        return Metal(mx)
    if not shutil.which("g++"):
        pytest.skip("the stand-in for Metal needs g++")
    return Metal(_StandIn(sanitizer, edit or str))


class _StandIn:
    """`mlx.core`, except that its Metal kernels run."""

    def __init__(self, sanitizer, edit):
        self._sanitizer = sanitizer
        self._edit = edit
        self.fast = self

    def __getattr__(self, name):
        return getattr(mx, name)

    def metal_kernel(self, *arguments, **options):
        kernel = mx.fast.metal_kernel(*arguments, **options)

        def launch(inputs, **launching):
            records = []
            mx.export_function(records.append, lambda *given: kernel(inputs=given, **launching), *inputs)
            (record,) = [record for record in records if record.get("name") == "CustomKernel"]
            return self._run(record, inputs)

        return launch

    def _run(self, record, inputs):
        name, text, _, grid, *rest = record["arguments"][:9]
        height, depth, group, *others = rest
        assert {height, depth, *others} == {1}
        assert group <= 1024
        outputs = [np.asarray(mx.zeros(shape, dtype)) for _, shape, dtype in record["outputs"]]
        buffers = [np.asarray(array).tobytes() for array in inputs] + [_UNWRITTEN * array.nbytes for array in outputs]
        assert len(buffers) <= 31
        assert all(buffers)
        is_concurrent = self._sanitizer == "thread" or "_barrier" in text
        numbers = grid, min(group, grid), int(is_concurrent), *map(len, buffers)
        program = _compiled(name, self._edit(text), self._sanitizer)
        done = subprocess.run([program, *map(str, numbers)], input=b"".join(buffers), capture_output=True, timeout=120)
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        starts = np.cumsum([0, *map(len, buffers)])[len(inputs) : -1]
        return [
            mx.array(np.frombuffer(done.stdout, array.dtype, array.size, start).reshape(array.shape))
            for array, start in zip(outputs, starts, strict=True)
        ]


@cache
def _folder():
    return tempfile.TemporaryDirectory()


@cache
def _compiled(name, text, sanitizer):
    parameters = re.findall(r"^  (.+?)([*&]?) \w+ \[\[(\w+)(?:\((\d+)\))?\]\]", text, re.MULTILINE)
    arguments = [
        f"{'*' * (kind == '&')}({type}*)buffers[{slot}]" if slot else _ATTRIBUTES[attribute]
        for type, kind, attribute, slot in parameters
    ]
    # The one change to the text: C++ has no address spaces, so a group's array becomes a static one.
    text, shared = re.subn(r"^threadgroup (\w+ \w+\[(\w+)\];)", r"static \1", text, flags=re.MULTILINE)
    limit = 'static_assert(sizeof(LuPack) * LU_SHARED_PACKS <= 32768, "too much threadgroup memory");' * bool(shared)
    source = f"""#include "metal_stand_in.h"
{text}
{limit}
void stand_in::run(Place place, char** buffers) {{ {name}({", ".join(arguments)}); }}
int main(int count, char** arguments) {{ return stand_in::main(count, arguments); }}
"""
    program = Path(tempfile.mkdtemp(dir=_folder().name)) / "kernel"
    flags = ["-std=gnu++14", "-O1", "-ffp-contract=off", "-pthread", "-Wno-attributes", "-Werror=double-promotion"]
    flags += [f"-fsanitize={sanitizer}"] if sanitizer else []
    command = ["g++", *flags, f"-I{Path(__file__).parent}", "-x", "c++", "-", "-o", program]
    done = subprocess.run(command, input=source, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[:4000]
    return program
