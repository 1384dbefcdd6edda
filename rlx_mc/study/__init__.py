"""What users call: a study, its plan, its results, the worst-case search and baselines."""
