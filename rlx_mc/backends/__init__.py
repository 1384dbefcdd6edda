"""The back ends, each imported only when it is asked for."""

from functools import cache
from importlib import import_module

from rlx_mc.backends.base import Backend, DeviceArray, Kernel, Optimisation, tiles
from rlx_mc.errors import InputError, suggestion

__all__ = ["NAMES", "Backend", "DeviceArray", "Kernel", "Optimisation", "get", "tiles"]

NAMES = ("cpu", "cuda", "metal", "dxil")


@cache
def get(name: str) -> Backend:
    """The back end called `name`. If it cannot run here, the error says how to get it."""
    if name not in NAMES:
        raise InputError(f"there is no back end {name}; choose from {', '.join(NAMES)}.{suggestion(name, NAMES)}")
    backend: Backend = import_module(f"{__name__}.{name}.backend").create()
    return backend
