"""The families: what users choose, and the arithmetic of each."""
