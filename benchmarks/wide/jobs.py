"""What is timed: a netlist with 1 % resistors, one analysis and one followed node."""

import json
import math
from pathlib import Path
from typing import NamedTuple

TOLERANCE = "**.R*=1%"
ANALYSES = ("op", "ac", "tran")
MOST_SWEPT = 2000  # unknowns; a larger generated circuit gets only its operating point


class Job(NamedTuple):
    name: str
    analysis: str
    netlist: str
    cards: list[str]
    node: str

    def matches(self, text: str) -> bool:
        return text in f"{self.name}:{self.analysis}"

    def arguments(self) -> dict:
        """For `rlx_mc.Study`."""
        return {"netlist": self.netlist, "tolerances": [TOLERANCE], "cards": self.cards, "probes": [f"v({self.node})"]}

    def options(self) -> list[str]:
        """The same for the command line."""
        cards = [word for card in self.cards for word in ("--card", card)]
        return [self.netlist, "--tol", TOLERANCE, "--probe", f"v({self.node})", *cards]


def cases(folder: Path) -> list[Job]:
    """Each subfolder has a netlist and a case.json. Those without resistors, or that must be refused, are left out."""
    jobs = []
    for path in sorted(folder.glob("*/case.json")):
        case = json.loads(path.read_text())
        if "error" in case or case["tier"] == "bsim" or not case["has_resistors"]:
            continue
        netlist = str((path.parent / case["netlist"]).resolve())
        for analysis in (analysis for analysis in ANALYSES if case.get(analysis)):
            reference = case[analysis]
            card, node = (".op", [*reference][-1]) if analysis == "op" else (reference["card"], reference["node"])
            jobs.append(Job(path.parent.name, analysis, netlist, [*case.get("cards", []), card], node))
    return jobs


def ladder(unknowns: int) -> tuple[list[str], str]:
    rungs = unknowns - 2
    cards = [f"rs{k} n{k} n{k + 1} {1e3 / rungs:.6g}" for k in range(rungs)]
    cards += [f"rp{k} n{k + 1} 0 {2e3 * rungs:.6g}\nc{k} n{k + 1} 0 {1e-7 / rungs:.6g}" for k in range(rungs)]
    return cards, f"n{rungs}"


def mesh(unknowns: int) -> tuple[list[str], str]:
    side = round(math.sqrt(unknowns))
    nodes = range(side * side)
    cards = [f"rh{k} n{k} n{k + 1} 100" for k in nodes if (k + 1) % side]
    cards += [f"rv{k} n{k} n{k + side} 100" for k in nodes[:-side]]
    cards += [f"c{k} n{k} 0 {1e-7 / len(nodes):.6g}" for k in nodes[1:]]
    return [*cards, f"rload n{nodes[-1]} 0 1k"], f"n{nodes[-1]}"


def chain(unknowns: int) -> tuple[list[str], str]:
    """Self-biased common-emitter stages with a gain near 1, so that no length of chain saturates."""
    stages = max((unknowns - 4) // 3, 1)
    cards = ["vcc vcc 0 10", ".model npn npn(is=1e-15 bf=150 vaf=80 cje=2p cjc=1p tf=0.3n)"]
    for k in range(stages):
        cards += [f"cc{k} n{k} b{k} 1u", f"ru{k} vcc b{k} 68k", f"rd{k} b{k} 0 33k", f"re{k} e{k} 0 1k"]
        cards += [f"rc{k} vcc n{k + 1} 1.06k", f"q{k} n{k + 1} b{k} e{k} npn"]
    return cards, f"n{stages}"


SHAPES = {"ladder": ladder, "mesh": mesh, "chain": chain}
_SOURCE = "vin n0 0 dc 1 ac 1 sin(1 0.1 5k)"
_CARDS = {"op": ".op", "ac": ".ac dec 10 10 1meg", "tran": ".tran 4u 400u"}


def generated(folder: Path, sizes: list[int]) -> list[Job]:
    """Writes a netlist of each shape with about each of `sizes` unknowns."""
    jobs = []
    for size in sizes:
        for shape, build in SHAPES.items():
            cards, node = build(size)
            path = folder / f"{shape}-{size}.cir"
            path.write_text("\n".join([path.stem, _SOURCE, *cards, ".end\n"]))
            analyses = ANALYSES if size <= MOST_SWEPT else ["op"]
            jobs += [Job(path.stem, analysis, str(path), [_CARDS[analysis]], node) for analysis in analyses]
    return jobs
