"""The Python client, the same in both modes. Each of `reading`, `writing`, `loading`, `updating`
and `client` extends the one before, and only the first is quick to import.
"""
