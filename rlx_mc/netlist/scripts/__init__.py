"""ngspice's control language, followed with formulas in the place of numbers. No command has any effect outside.

syntax.py       expression text to a tree           blocks.py    commands to nested loops and branches
values.py       a vector, as a formula              state.py     what the script has done so far
names.py        what a name or a $variable means    formulas.py  operators and functions
circuit.py      the parts that a script can name    changes.py   alter, altermod and alterparam
commands.py     the other single commands           flow.py      branches and loops
counters.py     how many passes a loop has

`script.py` turns the final state into cards.
"""
