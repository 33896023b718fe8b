"""Both papers' experiments, on their own data sets."""
