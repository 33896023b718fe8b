"""Long-running bridges between a space and its users' own topics."""
