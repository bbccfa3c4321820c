"""Runs over time: the pinned run, regressions, and pruning."""
