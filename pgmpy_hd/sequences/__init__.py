"""Dynamic networks: from sequences of slices to expected counts."""
