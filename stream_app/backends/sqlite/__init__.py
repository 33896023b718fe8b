"""The log and the cache as tables of one SQLite file, which has a single partition."""
