"""The text of an expression in ngspice's control language, as a tree. An element `a[k]` is the operator `[]`."""

import re

from rlx_mc.errors import InputError
from rlx_mc.netlist import numbers
from rlx_mc.netlist.expressions.syntax import MAX_NESTING, NODE, Apply, Literal, Name, Reference, Tree

_SYNONYMS = {"gt": ">", "lt": "<", "ge": ">=", "le": "<=", "ne": "!=", "<>": "!=", "eq": "==", "=": "=="}
_SYNONYMS |= {"and": "&", "or": "|", "**": "^"}
_CHOICE = 1
_COMMA = 2
_NOT = 6
_SIGN = 9
_BINDING = {"?": _CHOICE, ",": _COMMA, "|": 3, "&": 4, "+": 7, "-": 7, "*": 8, "/": 8, "%": 8, "^": 10}
_BINDING |= dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 5)

_PLOT = r"(?:[\w#]+\.)?"
_OPERATOR = re.compile(r"\s*(\*\*|<>|[<>=!]=|[-+*/%^<>=&|?,]|(?:gt|lt|ge|le|ne|eq|and|or)\b)")
_PREFIX = re.compile(r"\s*([-+!~]|not\b)")
_SIGNAL = re.compile(
    rf"\s*({_PLOT}(?:i|v(?:r|i|m|mag|p|ph|db)?|output_impedance_at_v))\s*\(\s*({NODE})(?:\s*,\s*({NODE}))?\s*\)"
)
_PARAMETER = re.compile(rf"\s*({_PLOT}@)([^\s\[\]]+)\[\s*(\w+)\s*\]")
_ATOM = re.compile(rf'\s*(?:({numbers.TOKEN})|"([^"]*)"|([^\W\d][\w#.]*)(\s*\()?)')
_CLOSERS = {"(": ")", "{": "}", "'": "'"}


class _ScriptParser:
    """A precedence-climbing parser."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self._depth = 0

    def _read(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def _accept(self, mark: str) -> bool:
        return bool(self._read(re.compile(rf"\s*{re.escape(mark)}")))

    def _expect(self, mark: str) -> None:
        if not self._accept(mark):
            raise self.failure()

    def failure(self) -> InputError:
        rest = self.text[self.position :].strip()
        return InputError(f"cannot be read at `{rest[:24]}`" if rest else "ends too early")

    def expression(self, floor: int = 0) -> Tree:
        """Reads the operators that bind more tightly than `floor`."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(f"nests more than {MAX_NESTING} deep")
        tree = self._operand()
        while found := _OPERATOR.match(self.text, self.position):
            operator = _SYNONYMS.get(found[1], found[1])
            if _BINDING[operator] <= floor:
                break
            self.position = found.end()
            if operator == "?":
                chosen = self.expression(_COMMA)
                self._expect(":")
                tree = Apply("?", (tree, chosen, self.expression(floor)))
            else:
                tree = Apply(operator, (tree, self.expression(_SIGN if operator == "^" else _BINDING[operator])))
        self._depth -= 1
        return tree

    def _operand(self) -> Tree:
        if found := self._read(_PREFIX):
            is_sign = found[1] in "+-"
            operand = self.expression(_SIGN if is_sign else _NOT)
            return operand if found[1] == "+" else Apply("neg" if is_sign else "!", (operand,))
        tree = self._primary()
        while self._accept("["):
            tree = Apply("[]", (tree, self.expression()))
            self._expect("]")
        return tree

    def _primary(self) -> Tree:
        for opener, closer in _CLOSERS.items():
            if self._accept(opener):
                tree = self.expression()
                self._expect(closer)
                return tree
        if found := self._read(_SIGNAL) or self._read(_PARAMETER):
            return Reference(found[1], tuple(name.strip('"') for name in found.groups()[1:] if name))
        if not (found := self._read(_ATOM)):
            raise self.failure()
        if not found[4]:
            return Literal(found[1]) if found[1] else Name(found[2] or found[3] or "")
        arguments = [self._argument()]
        while self._accept(","):
            arguments.append(self._argument())
        self._expect(")")
        return Apply(found[3], tuple(arguments))

    def _argument(self) -> Tree:
        tree = self.expression(_COMMA)
        if not self._accept("?"):
            return tree
        chosen = self._argument()
        self._expect(":")
        return Apply("?", (tree, chosen, self._argument()))


def parse(text: str) -> Tree:
    """The expression that is the whole of `text`, which is in lower case."""
    parser = _ScriptParser(text)
    tree = parser.expression()
    if text[parser.position :].strip():
        raise parser.failure()
    return tree
