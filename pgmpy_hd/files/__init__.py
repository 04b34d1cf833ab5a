"""Reading and writing files. Nothing that learns imports this."""
