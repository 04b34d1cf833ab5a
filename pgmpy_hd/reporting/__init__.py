"""A fit as one page, for a reader who did not build the model."""
