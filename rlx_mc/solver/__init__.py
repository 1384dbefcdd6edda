"""Solves one batch of draws: the sparse and dense solvers, the nominal circuit, retries and calibration."""
