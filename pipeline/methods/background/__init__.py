"""`background`: what differs from the scenery that a fixed camera sees."""

from saliflow.pipeline.methods.background.method import Background

__all__ = ["Background"]
