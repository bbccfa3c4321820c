"""Getting workers, running tasks on them and showing progress."""
