"""Labelled data sets, recognised from their layout, and maps that were computed elsewhere."""
