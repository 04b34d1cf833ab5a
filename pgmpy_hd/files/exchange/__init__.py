"""Formats that hold only nodes, states, links and tables: one file each."""
