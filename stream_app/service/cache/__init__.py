"""Spaces as they lie in the cache, and as their owner keeps them in memory."""
