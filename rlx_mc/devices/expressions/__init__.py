"""Evaluates a part's expression of signals: its derivatives in time, its limiting and its thresholds."""
