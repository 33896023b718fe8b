"""The present, as a client sees it."""
