"""Contrast based hierarchical spatial-temporal saliency (Le and Sugimoto 2015)."""

from saliflow.pipeline.methods.hierarchical.method import Hierarchical

__all__ = ["Hierarchical"]
