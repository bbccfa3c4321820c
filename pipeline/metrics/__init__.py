"""Scores of saliency maps against masks and gaze, and tests of their differences."""
