"""The few types and errors that the other packages share."""
