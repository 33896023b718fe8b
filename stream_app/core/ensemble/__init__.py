"""A learned model's own structures. They are many and wide, so they are worked on together."""
