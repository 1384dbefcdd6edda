"""Runs many draws: it sizes them into chunks, solves those on threads or workers, and merges the results."""
