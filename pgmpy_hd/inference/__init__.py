"""From tables and coded cases to log-likelihoods, beliefs and expected counts."""
