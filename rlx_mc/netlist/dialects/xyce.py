"""Xyce 7. The guide is its Reference Guide, unless the Users' Guide is named."""

from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.dialects.rules import UNCONFIRMED, DialectTable, Row

_COMPLEX = "guide, Using Complex Values in Expressions: a part takes the real part"
_CONSTANTS = (("exp", "exp(1)"), ("vt", "(temp + 273.15) * 8.617333262e-5"), ("gmin", "1e-12"))

TABLE: DialectTable = {
    rules.INDENT_IS_COMMENT: Row(True, "guide, Miscellaneous Commands"),
    rules.GROUNDS: Row((), "guide, .PREPROCESS REPLACEGROUND"),
    rules.GLOBAL_PREFIX: Row("$g", "guide, Global nodes"),
    rules.COLON_IS_PATH: Row(True, "guide, Subcircuit Nodes"),
    rules.X_IS_MEGA: Row(True, "Users' Guide, Netlist Basics, Scaling factors"),
    rules.CARET: Row("xor", "guide, Expressions, Operators"),
    rules.POWER: Row("real_power(x, y)", _COMPLEX),
    rules.POW: Row("real_power(x, y)", _COMPLEX),
    rules.PWR: Row("real_power(x, y)", "guide, Arithmetic Functions"),
    rules.SQRT: Row("real_root(x)", _COMPLEX),
    rules.LOG: Row("log10(x)", "guide, Arithmetic Functions"),
    rules.CONSTANTS: Row(_CONSTANTS, "guide, .PARAM"),
    rules.HAS_TEMP_CARD: Row(False, "guide, Incompatibilities with PSpice"),
    rules.IC_HOLDS_TRANSIENT: Row(True, "guide, Incompatibilities with PSpice"),
    rules.IC_HOLDS_BIAS: Row(True, "guide, Incompatibilities with PSpice"),
    rules.NARROW_TAKES_FROM_LENGTH: Row(True, "guide, Resistor Equations"),
    rules.ZERO_EDGE: Row("sharp", "guide, Incompatibilities with PSpice"),
    rules.AREA_SCALES_IBV: Row(True, "guide, Diode"),
    rules.DIODE_KNEE: Row("pspice", "guide, Diode level selection, which gives no equation for it"),
    rules.DIODE_LEVELS: Row((1, 2), "guide, Diode level selection"),
    rules.BSIM3_LEVELS: Row((8, 9, 49), UNCONFIRMED),
    rules.PNP_IS_LATERAL: Row(False, UNCONFIRMED),
}
