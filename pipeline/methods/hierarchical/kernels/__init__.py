"""Compiled loops. They check no index: call them through the stages."""
