"""From a model, its data and options to the arrays that are learned, and back to tables."""
