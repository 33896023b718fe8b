"""Compiled loops, bit tricks and hash tables. They know nothing of rough sets."""
