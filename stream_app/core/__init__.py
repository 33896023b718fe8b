"""The mathematics, with no I/O."""
