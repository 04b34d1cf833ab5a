"""From a DataFrame to integer codes, weights and likelihoods, checked once."""
