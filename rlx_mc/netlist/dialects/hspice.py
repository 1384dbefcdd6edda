"""HSPICE. The tables are Synopsys's, in the chapter on spice2sdevice of the Sentaurus Utilities User Guide."""

from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.dialects.rules import UNCONFIRMED, DialectTable, Row

TABLE: DialectTable = {
    rules.GROUNDS: Row(("gnd", "gnd!", "ground", "00"), UNCONFIRMED),
    rules.X_IS_MEGA: Row(True, "table 3, Scale factors"),
    rules.A_IS_ATTO: Row(True, "table 3, Scale factors"),
    rules.CARET: Row("power", UNCONFIRMED),
    rules.POWER: Row("x < 0 ? x**int(y) : pwr(x, y)", UNCONFIRMED),
    rules.POW: Row("x**int(y)", "table 4, Functions"),
    rules.PWR: Row("pwrs(x, y)", "table 4, Functions"),
    rules.SQRT: Row("pwrs(x, 0.5)", "table 4, Functions"),
    rules.LOG: Row("sgn(x) * ln(abs(x))", "table 4, Functions"),
    rules.LOG10: Row("sgn(x) * log10(abs(x))", "table 4, Functions"),
    rules.DB: Row("sgn(x) * db(x)", "table 4, Functions"),
    rules.OUTERMOST_PARAMETER_WINS: Row(True, UNCONFIRMED),
    rules.TNOM: Row(25.0, UNCONFIRMED),
    rules.RUNS_AT_TNOM: Row(True, UNCONFIRMED),
    rules.MODEL_VALUE_IS_FACTOR: Row(False, UNCONFIRMED),
    rules.PNP_IS_LATERAL: Row(False, UNCONFIRMED),
    rules.BSIM3_IS_HSPICES: Row(True, UNCONFIRMED),
    rules.MOS_NLEV: Row(2.0, UNCONFIRMED),
}
