"""Finds what matters in video, pixel by pixel."""
