"""Draws a second in one ngspice process that saves one vector, by the faster of two decks.

In one, a control loop alters the resistors. The other holds several copies of the circuit, and redraws them by `reset`.
"""

import re
from contextlib import suppress

from processes import Failure, timed

_RESISTOR = re.compile(r"^(r\S*) \S+ \S+ ([-+.\de]+)(?: |$)", re.M)
_COPIES = 10
_OUTPUTS = (".print", ".save", ".meas", ".end")


def _ngspice(cards: list[str], commands: list[str], limit: float) -> tuple[str, float]:
    deck = [*cards, ".options noinit", ".control", "set num_threads=1", *commands, "quit", ".endc", ".end\n"]
    return timed(["ngspice", "-b"], limit, text="\n".join(deck))


def _rate(cards: list[str], draw: list[str], signal: str, seconds: float, limit: float) -> float:
    def loop(draws: int) -> float:
        commands = [f"save {signal}", f"repeat {draws}", "destroy all", *draw, "end", f"print length({signal})"]
        output, taken = _ngspice(cards, commands, limit)
        if not re.search(r"^length.* = [1-9]", output, re.M):
            raise Failure(f"ngspice gives no {signal}")
        return taken

    start_up = loop(1)
    draws = 0
    if start_up < seconds:  # a disturbed start would count in ngspice's favour
        start_up = min(start_up, loop(1))
    taken = start_up
    while not draws or taken < seconds * 0.7:
        draws = max(int(max(draws, 1) * min(seconds / max(taken, 1e-9), 30)), draws + 1)
        taken = loop(1 + draws) - start_up
    return draws / taken


def _copied(cards: list[str], varying: dict[str, str]) -> list[str]:
    title, *rest = cards
    outside = [card for card in rest if card.startswith((".opt", ".temp"))]

    def drawn(found: re.Match[str]) -> str:
        return found[0].replace(f" {found[2]}", f" {{unif({found[2]},0.01)}}") if found[1] in varying else found[0]

    body = [_RESISTOR.sub(drawn, card) for card in rest if card not in outside]
    return [title, *outside, ".subckt board", *body, ".ends", *[f"x{k} board" for k in range(_COPIES)]]


def rate(replays: list[str], analysis: str, node: str, seconds: float, limit: float) -> float:
    """`replays` are flat netlists of two draws; the resistors that differ between them are the ones that vary.

    A circuit with semiconductors is also tried from its nominal solution, and the faster way counts.
    """
    lines = replays[0].splitlines()
    command = next(line[1:] for line in lines if line.split()[:1] == [f".{analysis}"])
    cards = [line for line in lines if line != f".{command}" and not line.startswith(_OUTPUTS)]
    renamed = re.search(rf"names for nodes, so (?:.*, )?{re.escape(node)} is ([^\s,]+)", replays[0])
    signal = f"v({renamed[1] if renamed else node})"
    ohms, other = (dict(_RESISTOR.findall(text)) for text in replays)
    draw = [f"alter {r} = {float(x):.9g}+{abs(float(x)) / 100:.9g}*sunif(0)" for r, x in ohms.items() if x != other[r]]
    best = _rate(cards, [*draw, command], signal, seconds, limit)
    starts = []
    if analysis != "tran" and any(line.startswith(".model") for line in lines):
        with suppress(Failure):
            solved = re.findall(
                r"^(?:v\()?([^\s#()]+)\)? = (\S+)$", _ngspice(cards, ["op", "print all"], limit)[0], re.M
            )
            starts = [f".nodeset v({name})={volts}" for name, volts in solved]
            best = max(best, _rate(cards + starts, [*draw, command], signal, seconds, limit))
    if analysis != "tran" and len(cards) < 300:  # copies would share their time steps, and a large deck gains nothing
        varying = {r: x for r, x in ohms.items() if x != other[r]}
        for deck in (cards, cards + starts) if starts else (cards,):
            with suppress(Failure):
                inside = signal.replace("v(", "v(x0.")
                best = max(
                    best,
                    _COPIES
                    * _rate(_copied(deck, varying), ["reset", f"save {inside}", command], inside, seconds, limit),
                )
    return best
