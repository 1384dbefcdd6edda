"""Loads a vendor's shared library from where its user says it is, or from where its installers put it."""

import ctypes
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rlx_mc.errors import InputError


def load(stem: str, variable: str, folders: Iterable[Path], remedy: str) -> ctypes.CDLL:
    """Loads a library. If the environment's `variable` names the file or its folder, no other place is tried."""
    name = {"win32": "{}.dll", "darwin": "lib{}.dylib"}.get(sys.platform, "lib{}.so").format(stem)
    if chosen := os.environ.get(variable):
        try:
            return ctypes.CDLL(str((Path(chosen, name) if Path(chosen).is_dir() else Path(chosen)).absolute()))
        except OSError as error:
            raise InputError(f"{variable} does not lead to {name} ({error}); {remedy}") from None
    for path in [*[folder / name for folder in folders], name]:
        with suppress(OSError):
            return ctypes.CDLL(str(path))
    raise InputError(f"{name} is missing; {remedy}, or set {variable} to its path")
