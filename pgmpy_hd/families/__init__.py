"""Parametric tables: from parameters to a table, and from counts to parameters."""
