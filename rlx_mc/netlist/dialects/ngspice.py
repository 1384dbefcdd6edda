"""ngspice 39, without a compatibility mode. The manual is that of version 39; "run" means seen in the program."""

from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.dialects.rules import DialectTable, Row

TABLE: DialectTable = {
    rules.READS_PAST_END: Row(True, "run"),
    rules.LIB_IS_INCLUDE: Row(True, "run"),
    rules.GROUNDS: Row(("gnd",), "run"),
    rules.CARET: Row("power", "manual, Syntax of expressions"),
    rules.POWER_OF_SIGNAL: Row("pwr(x, y)", "manual, B source; run"),
    rules.PWR_OF_SIGNAL: Row("pwrs(x, y)", "manual, B source; run"),
    rules.MEASURES_REAL_PART: Row(True, "run"),
    rules.PHASE_IN_RADIANS: Row(True, "run"),
    rules.MODEL_VALUE_IS_FACTOR: Row(False, "run"),
    rules.LONE_COEFFICIENT_IS_GAIN: Row(False, "run"),
    rules.TABLE_IS_ROUNDED: Row(True, "run"),
    rules.HAS_SMOOTH_HYSTERESIS: Row(False, "run"),
    rules.DIODE_NR: Row(1.0, "run"),
}
