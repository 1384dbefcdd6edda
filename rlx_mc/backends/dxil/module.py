"""A DXIL module as it is written: LLVM 3.7's text, with `dx.op` calls, and the metadata of a compute shader."""

from collections.abc import Sequence

from rlx_mc.backends.dxil.reader import LlvmScalar, refusal

HANDLE = "%dx.types.Handle"
OVERLOADS = {"i32": "i32", "i64": "i64", "float": "f32", "double": "f64"}

_MODEL = 6, 3  # the first whose raw buffers hold 64-bit numbers
_CREATE_HANDLE = 57
_RAW_BUFFER = 11
_DOUBLES = 1 << 2
_RAW_BUFFERS = 1 << 4
_DOUBLE_EXTENSIONS = 1 << 6
_MANY_UAVS = 1 << 15
_INT64 = 1 << 20
_EFFECTS = {"createHandle": "readonly", "rawBufferLoad": "readonly", "rawBufferStore": ""}  # the others: readnone
_HEAD = f"""\
target datalayout = "e-m:e-p:32:32-i1:32-i8:32-i16:32-i32:32-i64:64-f16:32-f32:32-f64:64-n8:16:32:64"
target triple = "dxil-ms-dx"
{HANDLE} = type {{ i8* }}
%struct.ByteAddressBuffer = type {{ i32 }}
%struct.RWByteAddressBuffer = type {{ i32 }}"""


def word(x: int | str) -> LlvmScalar:
    return LlvmScalar("i32", str(x))


class Module:
    """A module of one function. No instruction has a fast-math flag, which is how DXIL says `precise`."""

    def __init__(self) -> None:
        self.entry: list[str] = []  # lines that run before all others
        self.lines: list[str] = []
        self.is_written: dict[int, bool] = {}  # for the slot of each buffer that is used
        self.needs_double_extensions = False
        self._declarations: dict[str, str] = {}

    def let(self, type: str, expression: str) -> LlvmScalar:
        if type not in OVERLOADS and type != "i1" and not type.endswith("*"):
            raise refusal(f"values of type {type}", "use i1, i32, i64, index, f32 or f64")
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        return LlvmScalar(type, name)

    def operation(self, result: str, name: str, code: int, *operands: LlvmScalar) -> str:
        """The text of a call. `name` is the operation's class and overload."""
        if name not in self._declarations:
            types = ", ".join(x.type for x in operands)
            effect = _EFFECTS.get(name.partition(".")[0], "readnone")
            self._declarations[name] = f"declare {result} @dx.op.{name}(i32, {types}) nounwind {effect}"
        precise = ", !dx.precise !0" if result in ("float", "double") else ""
        return f"call {result} @dx.op.{name}(i32 {code}, {', '.join(map(str, operands))}){precise}"

    def handle(self, slot: int, is_written: bool) -> LlvmScalar:
        self.is_written[slot] = is_written or self.is_written.get(slot, False)
        return LlvmScalar(HANDLE, f"%buffer{slot}")

    def text(self, name: str, group: Sequence[int]) -> str:
        srvs, uavs = (
            [s for s, is_written in sorted(self.is_written.items()) if is_written is w] for w in (False, True)
        )
        handles = [
            f"%buffer{slot} = "
            + self.operation(
                HANDLE,
                "createHandle",
                _CREATE_HANDLE,
                LlvmScalar("i8", str(kind)),
                word(k),
                word(slot),
                LlvmScalar("i1", "0"),
            )
            for kind, slots in enumerate((srvs, uavs))
            for k, slot in enumerate(slots)
        ]
        body = "\n".join([*self.entry, *handles, *self.lines])
        # The validator wants exactly the features that are used.
        flags = _RAW_BUFFERS * bool(handles) | _MANY_UAVS * (len(uavs) > 8) | _INT64 * ("i64" in body)
        flags |= _DOUBLES * ("double" in body) | _DOUBLE_EXTENSIONS * self.needs_double_extensions
        results = [f"%dx.types.ResRet.{o} = type {{ {t}, {t}, {t}, {t}, i32 }}" for t, o in OVERLOADS.items()]
        function = [f'define void @"{name}"() {{', "entry:", body, "}", *self._declarations.values()]
        return "\n".join([_HEAD, *results, *function, *_metadata(name, group, flags, srvs, uavs), ""])


def _metadata(name: str, group: Sequence[int], flags: int, srvs: list[int], uavs: list[int]) -> list[str]:
    nodes: list[str] = []

    def node(*fields: object) -> str:
        nodes.append(f"!{len(nodes)} = !{{{', '.join(str(word(x) if type(x) is int else x) for x in fields)}}}")
        return f"!{len(nodes) - 1}"

    def ranges(slots: list[int], struct: str, *rest: object) -> str:
        """The metadata of resource ranges: each one's number, symbol, name, space, slot, count and kind."""
        fields = [(k, f"%struct.{struct}* undef", f'!"buffer{s}"', 0, s, 1, _RAW_BUFFER) for k, s in enumerate(slots)]
        return node(*[node(*each, *rest, "null") for each in fields]) if slots else "null"

    node(1)  # !0, for dx.precise
    lists = ranges(srvs, "ByteAddressBuffer", 0), ranges(uavs, "RWByteAddressBuffer", *["i1 false"] * 3)
    resources = node(*lists, "null", "null") if srvs or uavs else "null"
    properties = node(0, f"i64 {flags}", 4, node(*group))  # each after its tag
    named = {
        "version": node(1, _MODEL[1]),
        "valver": node(1, 6),
        "shaderModel": node('!"cs"', *_MODEL),
        "resources": resources,
        "entryPoints": node(f'void ()* @"{name}"', f'!"{name}"', "null", resources, properties),
    }
    return [*[f"!dx.{key} = !{{{value}}}" for key, value in named.items() if value != "null"], *nodes]
