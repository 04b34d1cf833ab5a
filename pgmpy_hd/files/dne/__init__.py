"""Netica's networks."""
