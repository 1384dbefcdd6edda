"""A small library in the shape of the open PDKs, with level-1 transistors whose currents have closed forms."""

from pathlib import Path

# Each bin's lmin, lmax, wmin and wmax in microns, and its kp.
BINS = [(1, 2, 1, 4, 100e-6), (2, 8, 1, 4, 120e-6), (1, 2, 4, 20, 140e-6), (2, 8, 4, 20, 160e-6)]
THRESHOLDS = {"tt": 0.5, "ss": 0.6, "ff": 0.4}

_DEVICES = """
.option scale=1.0u
.options parser scale=1.0u
.param vth_die={{vth_corner}} + mc_pr_switch*agauss(0, 0.02, 1)
.subckt nfet d g s b mult=1
+
.param l=1 w=1 nf=1 ad=0
mnfet d g s b nshort l={{l}} w={{w}} ad={{ad}}
{models}
.ends
.subckt poly a b
.param l=1 spread={{mc_mm_switch*agauss(0, 0.01, 1)}}
rbody a m {{sheet*l*(1+spread)}}
rhead m b {{head*(1+mc_mm_switch*agauss(0, 0.05, 1))}}
.ends
"""
_MODEL = """.model nshort.{} nmos
* the range of sizes
+ lmin = {}e-6 lmax = {}e-6 wmin = {}e-6 wmax = {}e-6
+ level = 1 kp = {{{}*(1+mc_mm_switch*agauss(0, 0.02, 1)/sqrt(l*w*mult))}} rd = {{rdrain}} gamma = {{body}}
+ vto = {{vth_die+mc_mm_switch*agauss(0, 0.01, 1)/sqrt(l*w*mult)}}"""


def _section(name, threshold, mismatch=0, process=0, more=""):
    return f""".lib {name}
.param mc_mm_switch={mismatch}
.param mc_pr_switch={process}
.param vth_corner={threshold} sheet={2000 * threshold} head=100 rdrain=0 body=0 {more}
.include "devices.spice"
.endl {name}
"""


def write_pdk(folder: Path) -> None:
    """Writes pdk.lib, with the sections tt, ss and ff, each also with _mm, and mc, body and resistive."""
    models = "\n".join(_MODEL.format(k, *each) for k, each in enumerate(BINS))
    (folder / "devices.spice").write_text(_DEVICES.format(models=models))
    sections = [_section(name + "_mm" * on, x, on) for name, x in THRESHOLDS.items() for on in (0, 1)]
    sections += [_section("mc", 0.5, process=1), _section("body", 0.5, more="body=0.4")]
    sections += [_section("resistive", 0.5, more="rdrain=10")]
    (folder / "pdk.lib").write_text("".join(sections))


def saturated(length, width, vgs=1.0, section="tt"):
    """The drain current of an nfet whose size is in microns. On an edge it has the bin above."""
    kp = next(kp for lmin, lmax, wmin, wmax, kp in BINS if lmin <= length < lmax and wmin <= width < wmax)
    return kp / 2 * width / length * (vgs - THRESHOLDS[section]) ** 2
