"""The transient analysis.

`stepping` is its loop. `integration` has the formulas, `truncation` estimates the local truncation error, `events`
finds where parts switch, and `controller` chooses the steps. `relaxation` rescues Newton's method at a jump, and
`stability` finds the growing modes that long steps would hide.
"""
