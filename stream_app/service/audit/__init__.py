"""The events and the cache, held against NACA."""
