"""One table: its labels, its experience and its family."""
