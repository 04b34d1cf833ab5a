"""Peanut's three spreadsheets: nodes, Q and Omega."""
