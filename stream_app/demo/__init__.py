"""The data that `roughstream demo` streams. README.md credits it, and `export.py` makes it."""
