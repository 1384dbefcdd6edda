"""PSpice. The user guide is that of 17.4. Xyce's reference guide says where the two simulators agree."""

from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.dialects.rules import UNCONFIRMED, DialectTable, Row

TABLE: DialectTable = {
    rules.GROUNDS: Row((), UNCONFIRMED),
    rules.CARET: Row("xor of conditions", "Xyce's guide, Converting PSpice ABM Models, and its table of operators"),
    rules.POWER_OF_SIGNAL: Row("pwr(x, y)", UNCONFIRMED),
    rules.RANDOM_PARAMETER_IS_SHARED: Row(True, UNCONFIRMED),
    rules.M_IS_PARAMETER: Row(True, UNCONFIRMED),
    rules.RUNS_AT_TNOM: Row(True, UNCONFIRMED),
    rules.IC_HOLDS_TRANSIENT: Row(True, "user guide, Setting initial conditions"),
    rules.IC_HOLDS_BIAS: Row(True, "user guide, Setting initial conditions and Setpoints"),
    rules.PLUS_TIME_IS_RELATIVE: Row(True, UNCONFIRMED),
    rules.DIODE_IBV: Row(1e-10, UNCONFIRMED),
    rules.AREA_SCALES_IBV: Row(True, "Xyce's guide, Diode, whose level 2 is PSpice's"),
    rules.DIODE_KNEE: Row("pspice", UNCONFIRMED),
    rules.PNP_IS_LATERAL: Row(False, UNCONFIRMED),
    rules.BSIM3_LEVELS: Row((7, 8, 49), UNCONFIRMED),
    rules.MOS_NLEV: Row(2.0, UNCONFIRMED),
}
