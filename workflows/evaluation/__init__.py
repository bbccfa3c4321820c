"""Scoring methods on labelled data sets."""
