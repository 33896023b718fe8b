"""Deletes old history: `cutting` says how much, and `running` does it."""
