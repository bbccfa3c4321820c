"""Events in a live stream, as they happen."""
