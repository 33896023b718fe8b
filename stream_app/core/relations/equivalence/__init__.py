"""Relations that put each object in exactly one granule."""
