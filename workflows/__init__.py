"""Task graphs that join methods, stores and workers."""
