"""Netica's case files and networks."""
