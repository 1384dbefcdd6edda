"""Model parameters that are not quantities: those that choose a form of the equations, and those that do nothing."""

from collections.abc import Collection, Iterable

from rlx_mc.netlist.expressions.terms import Formula, RuntimeParameter, leaves
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.models import Model


def read_mode(model: Model, key: str, supported: Collection[int], default: int = 0) -> str:
    """The value of a selector such as `tlev`, as a string. One that is not `supported` is refused."""
    value = model.parameters.get(key, default)
    if not isinstance(value, (int, float)) or value not in supported:
        written = f"{key}={value:g}" if isinstance(value, (int, float)) else f"a {key} that varies"
        raise model.card.error(
            f"model {model.name}: rlxmc does not support {written}; it takes {key}={' or '.join(map(str, supported))}"
        )
    return f"{value:g}"


def read_fixed(model: Model, key: str, default: float) -> float:
    """The value of a number that chooses between equations, such as `level`. One that varies is refused."""
    value = model.parameters.get(key, default)
    if isinstance(value, Formula):
        raise model.card.error(f"model {model.name}: {key} chooses between equations, and cannot vary")
    return value


def is_settable(values: Iterable[object]) -> bool:
    """Whether a run may move any of `values` from where the netlist has it, so that `nominal` says nothing of it."""
    return any(isinstance(leaf, RuntimeParameter) for leaf in leaves(values))


def without(model: Model, keys: Collection[str]) -> Model:
    """`model` without the parameters in `keys`."""
    return model._replace(parameters={key: value for key, value in model.parameters.items() if key not in keys})


def without_zeros(model: Model, keys: Collection[str]) -> Model:
    """`model` without those of `keys` that are zero, which turns their effect off. Others stay, to be refused."""
    return without(model, [key for key in keys if model.parameters.get(key) == 0])


def without_foreign(fields: Fields, model: Model, keys: Collection[str]) -> Model:
    """`model` without `keys`, which are from other simulators' cards and ngspice ignores. It warns outside a PDK."""
    ignored = [key for key in keys if model.parameters.get(key, 0.0) != 0]
    if ignored and not fields.scope.globals.files.is_in_pdk(model.card.place):
        fields.scope.globals.note(f"{model.card.place}: {', '.join(ignored)} ignored, as in ngspice")
    return without(model, keys)
