"""Motion saliency by streaming dynamic mode decomposition."""

from saliflow.pipeline.methods.sdmd.method import Sdmd

__all__ = ["Sdmd"]
