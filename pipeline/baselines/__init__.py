"""Well-known methods to compare with."""
